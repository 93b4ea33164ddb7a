/**
 * The panel's "Unsaved edits" section: open documents that could not be saved, and the edits that
 * this browser has kept from closed tabs and ended jobs.
 */

import { PathExt } from '@jupyterlab/coreutils';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Documents } from '../documents';
import { downloadOpen } from '../documents/download';
import { IAtRisk, keeping } from '../documents/notices';
import { Offer } from '../documents/offers';
import { Note, Section } from './components';

export function UnsavedSection({ documents }: { documents: Documents }) {
  const { atRisk, offers, canReachFiles } = documents;
  return atRisk.length || offers.length ? (
    <Section title="Unsaved edits">
      <ul className="jp-gpu-Unsaved">
        {atRisk.map(each => (
          <AtRisk key={each.document.id} {...each} />
        ))}
        {offers.map(offer => (
          <Kept key={offer.copy.id} {...{ offer, canReachFiles }} />
        ))}
      </ul>
    </Section>
  ) : null;
}

function AtRisk({ document: { context, edited }, reason, kept }: IAtRisk) {
  return (
    <li data-kind="open">
      <strong>{context.path}</strong>
      <Note>
        Not saved: {reason}.{edited ? keeping(kept) : ' Nothing that you typed is missing.'}
      </Note>
      <Button small onClick={() => downloadOpen(context)}>
        Download
      </Button>
    </li>
  );
}

function Kept({ offer, canReachFiles }: { offer: Offer; canReachFiles: boolean }) {
  const inReach = canReachFiles && offer.path !== null;
  return (
    <li data-kind="kept">
      <strong title={offer.copy.file}>{offer.label}</strong>
      <Note>
        Kept in this browser, from {offer.when}.
        {offer.document && !offer.fits && ' The document has other changes since.'}
        {offer.path === null && ` It belongs in /${PathExt.dirname(offer.copy.file)}.`}
      </Note>
      {offer.fits && (
        <Button small title="Put them into the open document" onClick={() => void offer.restore()}>
          Restore
        </Button>
      )}
      {inReach && !offer.document && (
        <Button small onClick={() => offer.open()}>
          Open
        </Button>
      )}
      {inReach && (
        <Button small onClick={() => void offer.saveAsNewFile()}>
          Save as new file
        </Button>
      )}
      <Button small onClick={() => offer.download()}>
        Download
      </Button>
      <Button small onClick={() => void offer.discard()}>
        Discard
      </Button>
    </li>
  );
}
