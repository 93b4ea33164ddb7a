/** Dialogs and notifications that several parts of the sidebar use. */

import { Dialog, Notification, showDialog } from '@jupyterlab/apputils';
import * as React from 'react';

const DRAW_MS = 5000;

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

/** A notification that stays up, and whose text can follow the facts. */
export class Notice {
  private id = '';
  private shown = '';
  private emittedAt = 0;
  private actions: Notification.IAction[] = [];

  constructor(private readonly type: Notification.TypeOptions) {}

  /** Whether it has been shown and not hidden, though the user may have closed it. */
  get isOn(): boolean {
    return !!this.id;
  }

  /** Shows it, or changes it if it says something else. */
  show(message: string, actions: Notification.IAction[] = []): void {
    this.actions = actions;
    const shown = JSON.stringify([message, actions.map(action => action.label)]);
    if (shown === this.shown) {
      return;
    }
    this.shown = shown;
    const latest = actions.map(({ label }, place) => ({
      label,
      callback: (event: MouseEvent) => this.actions[place]?.callback(event)
    }));
    if (this.id) {
      this.updateOnceDrawn(shown, { id: this.id, message, actions: latest });
    } else {
      this.emittedAt = Date.now();
      this.id = Notification.emit(message, this.type, { autoClose: false, actions: latest });
    }
  }

  hide(): void {
    dismissNotification(this.id);
    this.id = this.shown = '';
  }

  /** JupyterLab loses a change to a notification that it has yet to draw. */
  private updateOnceDrawn(shown: string, update: Parameters<typeof Notification.update>[0]): void {
    if (this.shown !== shown) {
      return;
    }
    if (document.getElementById(update.id) || Date.now() - this.emittedAt > DRAW_MS) {
      Notification.update(update);
    } else {
      window.setTimeout(() => this.updateOnceDrawn(shown, update), 50);
    }
  }
}
