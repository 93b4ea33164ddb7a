/** Dialogs and notifications that several parts of the sidebar use. */

import { Dialog, Notification, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';

/**
 * Asks the user to confirm with a button that says `label`, and returns whether they did. Cancel is
 * the default, so a stray Enter loses nothing.
 */
export async function confirm(
  title: string,
  body: string | React.ReactElement,
  label: string
): Promise<boolean> {
  const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label })];
  return (await showDialog({ title, body, buttons, defaultButton: 0 })).button.accept;
}

/** Closes one notification. An empty id is ignored, as JupyterLab would close all of them. */
export function dismissNotification(id: string): void {
  if (id) {
    Notification.dismiss(id);
  }
}
