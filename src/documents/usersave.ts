/** A save that the user asks for in a session: by Ctrl-S, Save All, or on closing a document. */

import { Dialog, showDialog, showErrorMessage } from '@jupyterlab/apputils';

import { OpenDocument } from './document';
import { NewerFile, Unreachable, Version } from './files';

/** Asks about a newer file and reports a refusal as JupyterLab does. An outage gets no dialog. */
export async function saveForUser(
  document: OpenDocument,
  save: (over?: Version) => Promise<void>,
  over?: Version
): Promise<void> {
  const { context } = document;
  document.saveOwed = true;
  try {
    return await save(over);
  } catch (error) {
    if (error instanceof NewerFile) {
      const choice = await askAboutNewerFile(context.path);
      if (choice === 'overwrite') {
        return saveForUser(document, save, error.version);
      } else if (choice === 'revert') {
        return context.revert();
      }
    } else if (!(error instanceof Unreachable)) {
      const title = `File Save Error for ${context.path}`;
      void showErrorMessage(title, error as Error);
    }
    // By this name JupyterLab knows that the user has been told, and it leaves the document open.
    throw Object.assign(new Error((error as Error).message), { name: 'ModalCancelError' });
  }
}

async function askAboutNewerFile(path: string): Promise<string | undefined> {
  const { button } = await showDialog({
    title: 'File Changed',
    body:
      `"${path}" has changed on disk since this tab opened or saved it. ` +
      'Overwrite it with the version here, or revert to the one on disk and lose the edits here?',
    buttons: [
      Dialog.cancelButton(),
      Dialog.okButton({ label: 'Revert', actions: ['revert'] }),
      Dialog.warnButton({ label: 'Overwrite', actions: ['overwrite'] })
    ],
    defaultButton: 0
  });
  return button.actions[0];
}
