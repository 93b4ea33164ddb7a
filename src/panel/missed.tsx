/**
 * The panel's "Missed output" section: the runs whose output could not go straight into a cell,
 * each with View, Put in cell and Dismiss, and Put all.
 */

import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { formatDate } from '../format';
import { MissedOutput } from '../missed';
import { hasSameCode } from '../missed/cells';
import { IListedRun } from '../missed/list';
import { Note, Section } from './components';

export function MissedSection({ missed }: { missed: MissedOutput }) {
  const listedRuns = missed.list.all;
  return listedRuns.length ? (
    <Section title="Missed output">
      {missed.placeable.length > 1 && (
        <Button
          small
          className="jp-gpu-PutAll"
          title="Replace the output of each of these cells, unless it has been run again since"
          onClick={() => void missed.putAll()}
        >
          Put all
        </Button>
      )}
      <ul className="jp-gpu-Offers">
        {listedRuns.map(listed => (
          <ListedRun key={listed.run.id} {...{ listed, missed }} />
        ))}
      </ul>
    </Section>
  ) : null;
}

function ListedRun({ listed, missed }: { listed: IListedRun; missed: MissedOutput }) {
  const { run, cells } = listed;
  return (
    <li>
      <strong>{cells.context.path}</strong>
      <code title={run.code}>{run.code.trim().split('\n')[0]}</code>
      <Note>
        {formatDate(run.sent / 1000)}. {whyListed(listed)}
      </Note>
      <Button small onClick={() => void missed.view(listed)}>
        View
      </Button>
      {cells.findOrigin(run) && listed.placed === undefined && (
        <Button
          small
          title="Replace the cell's output with this"
          onClick={() => void missed.putInCell(listed)}
        >
          Put in cell
        </Button>
      )}
      <Button small onClick={() => missed.dismiss(listed)}>
        Dismiss
      </Button>
    </li>
  );
}

function whyListed({ run, cells, placed }: IListedRun): string {
  const cell = cells.findOrigin(run);
  if (placed !== undefined) {
    return 'Put in its cell. Save the notebook to keep it.';
  }
  if (run.isEarlierJob) {
    return 'From an earlier job of this session.';
  }
  if (run.session) {
    return `From the session ${run.session.split('.')[0]}.`; // later jobs' records add a number
  }
  if (!cell) {
    return 'The notebook no longer has its cell.';
  }
  return hasSameCode(cell, run) ? 'Its cell holds other output.' : 'Its cell has been changed.';
}
