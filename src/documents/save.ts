/** Saves the open documents with no question to the user, before the job ends. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { DocumentRegistry } from '@jupyterlab/docregistry';
import { Contents, ServerConnection } from '@jupyterlab/services';

import { openWidgets } from '../widgets';

const SAVE_TIMEOUT_SECONDS = 25;
// JupyterLab's own allowance for file systems that round a file's time.
const CLOCK_MARGIN_MS = 500;

/** Saves every open document that has changed. Returns "path: reason" for each that failed. */
export async function saveAll(
  shell: JupyterFrontEnd.IShell,
  manager: IDocumentManager
): Promise<string[]> {
  const contexts = new Set(openWidgets(shell).map(widget => manager.contextForWidget(widget)));
  const outcomes = [...contexts].map(async context => {
    if (!context?.model.dirty) {
      return [];
    }
    try {
      await Promise.race([save(context, manager.services.contents), saveTimeout()]);
      return [];
    } catch (error) {
      return [`${context.path}: ${(error as Error).message}`];
    }
  });
  return (await Promise.all(outcomes)).flat();
}

/** Saves one document, but throws if that would overwrite a newer file. */
async function save(context: DocumentRegistry.Context, contents: Contents.IManager): Promise<void> {
  // JupyterLab would ask what to do, and nobody may be there to answer.
  if (!context.model.collaborative && (await changedOnDisk(context, contents))) {
    throw new Error('the file on disk is newer');
  }
  await context.save();
}

/** Whether the file has changed since this tab opened or last saved it. */
async function changedOnDisk(
  context: DocumentRegistry.Context,
  contents: Contents.IManager
): Promise<boolean> {
  try {
    // Prefer the hash, because sync tools change a file's time without changing its content.
    // JupyterLab 4.0 knows no hashes, and must not ask for one.
    const hash = context.contentsModel?.hash;
    const onDisk = await contents.get(context.path, {
      content: false,
      ...(hash && { hash: true })
    });
    if (hash && onDisk.hash) {
      return hash !== onDisk.hash;
    }
    const opened = context.contentsModel?.last_modified ?? onDisk.last_modified;
    return Date.parse(onDisk.last_modified) - Date.parse(opened) > CLOCK_MARGIN_MS;
  } catch (error) {
    if (error instanceof ServerConnection.ResponseError && error.response.status === 404) {
      return false;
    }
    throw error;
  }
}

function saveTimeout(): Promise<never> {
  return new Promise((_, reject) => {
    window.setTimeout(
      () => reject(new Error('saving did not finish')),
      SAVE_TIMEOUT_SECONDS * 1000
    );
  });
}
