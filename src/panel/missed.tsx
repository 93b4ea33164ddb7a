import { PathExt } from '@jupyterlab/coreutils';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { MissedOutput } from '../missed';
import { isUnchanged } from '../missed/cells';
import { IOffer } from '../missed/offers';
import { Note, Section } from './parts';

export function Missed({ missed }: { missed: MissedOutput }) {
  const offers = missed.offers.all;
  return offers.length ? (
    <Section title="Missed output">
      <ul className="jp-gpu-Offers">
        {offers.map(offer => (
          <Offer key={offer.run.id} {...{ offer, missed }} />
        ))}
      </ul>
    </Section>
  ) : null;
}

function Offer({ offer, missed }: { offer: IOffer; missed: MissedOutput }) {
  const { run, cells } = offer;
  const sent = new Date(run.sent / 1000).toLocaleString([], {
    dateStyle: 'medium',
    timeStyle: 'short'
  });
  return (
    <li>
      <strong title={cells.context.path}>{PathExt.basename(cells.context.path)}</strong>
      <code title={run.code}>{run.code.trim().split('\n')[0]}</code>
      <Note>
        {sent}. {whyOffered(offer)}
      </Note>
      <Button small onClick={() => void missed.view(offer)}>
        View
      </Button>
      {cells.of(run) && (
        <Button
          small
          title="Replace the cell's output with this"
          onClick={() => void missed.restore(offer)}
        >
          Put in cell
        </Button>
      )}
      <Button small onClick={() => missed.dismiss(offer)}>
        Dismiss
      </Button>
    </li>
  );
}

function whyOffered({ run, cells }: IOffer): string {
  const cell = cells.of(run);
  if (run.session) {
    return `From the session ${run.session}.`;
  }
  if (!cell) {
    return 'The notebook no longer has its cell.';
  }
  return isUnchanged(cell, run) ? 'Its cell holds other output.' : 'Its cell has been changed.';
}
