/** The dialog that asks before something is lost. */

import { Dialog, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';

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
