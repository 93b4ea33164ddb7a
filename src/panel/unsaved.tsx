/**
 * The panel's "Unsaved edits" section: open documents that could not be saved, and the edits that
 * this browser has kept from closed tabs and ended jobs.
 */

import { PathExt } from '@jupyterlab/coreutils';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Documents } from '../documents';
import { downloadOpen } from '../documents/download';
import { KeptEdits } from '../documents/keptedits';
import { describeCopy, IAtRisk } from '../documents/notifications';
import { Note, Section } from './components';

export function UnsavedSection({ documents }: { documents: Documents }) {
  const { atRisk, keptEdits, canReachFiles } = documents;
  return atRisk.length || keptEdits.length ? (
    <Section title="Unsaved edits">
      <ul className="jp-gpu-Unsaved">
        {atRisk.map(each => (
          <AtRisk key={each.document.id} {...each} />
        ))}
        {keptEdits.map(edits => (
          <Kept key={edits.copy.id} {...{ edits, canReachFiles }} />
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
        Not saved: {reason}.{edited ? describeCopy(kept) : ' Nothing that you typed is missing.'}
      </Note>
      <Button small onClick={() => downloadOpen(context)}>
        Download
      </Button>
    </li>
  );
}

function Kept({ edits, canReachFiles }: { edits: KeptEdits; canReachFiles: boolean }) {
  const inReach = canReachFiles && edits.path !== null;
  return (
    <li data-kind="kept">
      <strong title={edits.copy.file}>{edits.label}</strong>
      <Note>
        Kept in this browser, from {edits.when}.
        {edits.document && !edits.canRestore && ' The document has other changes since.'}
        {edits.path === null && ` It belongs in /${PathExt.dirname(edits.copy.file)}.`}
      </Note>
      {edits.canRestore && (
        <Button small title="Put them into the open document" onClick={() => void edits.restore()}>
          Restore
        </Button>
      )}
      {inReach && !edits.document && (
        <Button small onClick={() => edits.open()}>
          Open
        </Button>
      )}
      {inReach && (
        <Button small onClick={() => void edits.saveAsNewFile()}>
          Save as new file
        </Button>
      )}
      <Button small onClick={() => edits.download()}>
        Download
      </Button>
      <Button small onClick={() => void edits.discard()}>
        Discard
      </Button>
    </li>
  );
}
