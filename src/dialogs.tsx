/** The dialogs that ask before something is lost, and those that only inform. */

import { Dialog, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';

import { CommandToCopy } from './panel/components';

/**
 * Asks the user to confirm with a button that says `label`, and returns whether they did. Cancel is
 * the default, so a stray Enter loses nothing.
 */
export async function confirm(
  title: string,
  body: string | React.ReactElement,
  label: string,
  cancelLabel = 'Cancel'
): Promise<boolean> {
  const buttons = [Dialog.cancelButton({ label: cancelLabel }), Dialog.warnButton({ label })];
  return (await showDialog({ title, body, buttons, defaultButton: 0 })).button.accept;
}

export async function inform(title: string, body: React.ReactElement): Promise<void> {
  await showDialog({
    title,
    body: <div className="jp-gpu-DialogText">{body}</div>,
    buttons: [Dialog.okButton({ label: 'Close' })]
  });
}

/** Shows a command for the user's terminal, under the text that leads up to it. */
export function showCommand(title: string, text: string, command: string): Promise<void> {
  return inform(
    title,
    <>
      <p>{text}</p>
      <CommandToCopy command={command} />
    </>
  );
}
