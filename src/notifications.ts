/**
 * Notifications that follow the facts. JupyterLab draws each as a toast, which loses a change that
 * comes while it is being drawn, and stays if it is closed during a change. So toasts are checked.
 */

import { Notification } from '@jupyterlab/apputils';
import { Signal } from '@lumino/signaling';

const CHECK_MS = 250;
/** So that a toast can still be closed, should a later JupyterLab word it in its own way. */
const MOST_REPEATS = 20;
/** Where JupyterLab cuts a toast's message short. */
const LONGEST_MESSAGE = 140;

/** A notification that stays up, and whose text can follow the facts. */
export class StickyNotification {
  private id = '';
  private shown = '';
  private actions: Notification.IAction[] = [];
  private checker = 0;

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
      this.change(message, latest);
    } else {
      this.id = Notification.emit(message, this.type, { autoClose: false, actions: latest });
    }
  }

  hide(): void {
    window.clearInterval(this.checker);
    dismissNotification(this.id);
    this.id = this.shown = '';
  }

  private change(message: string, actions: Notification.IAction[]): void {
    const update = { id: this.id, message, actions };
    let repeats = 0;
    Notification.update(update);
    window.clearInterval(this.checker);
    this.checker = window.setInterval(() => {
      const toast = document.getElementById(this.id);
      if (toast && !says(toast, message, actions) && repeats++ < MOST_REPEATS) {
        Notification.update(update);
      }
    }, CHECK_MS);
  }
}

/** Closes one notification. An empty id is ignored, as JupyterLab would close all of them. */
export function dismissNotification(id: string): void {
  if (id) {
    Notification.dismiss(id);
    const checker = window.setInterval(
      () => (document.getElementById(id) ? removeToast(id) : window.clearInterval(checker)),
      CHECK_MS
    );
  }
}

/**
 * JupyterLab fetches the code that draws toasts when it first needs it, and draws none ever after
 * if the server is away then. Being told to take one down makes it do so now.
 */
export function loadNotifications(): void {
  removeToast('none');
}

/** Unlike `Notification.dismiss`, it works when the notification itself has gone. */
function removeToast(id: string): void {
  const { manager } = Notification;
  (manager.changed as Signal<typeof manager, Notification.IChange>).emit({
    type: 'removed',
    notification: { id, message: '', type: 'default', options: {}, createdAt: 0, modifiedAt: 0 }
  });
}

function says(toast: HTMLElement, message: string, actions: Notification.IAction[]): boolean {
  const bare = (text: string) => text.replace(/[\s…]/g, '');
  const parts = [message.slice(0, LONGEST_MESSAGE), ...actions.map(action => action.label)];
  return bare(toast.textContent ?? '') === bare(parts.join(''));
}
