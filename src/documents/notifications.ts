/** The notifications about documents. Each is up for just as long as it is true. */

import { Notification } from '@jupyterlab/apputils';

import { StickyNotification } from '../notifications';
import { OpenDocument } from './document';
import { downloadOpen } from './download';
import { KeptEdits } from './keptedits';

/** A document whose save has failed, or that cannot be saved now. */
export interface IAtRisk {
  document: OpenDocument;
  reason: string;
  /** Whether the browser's store has its edits. Undefined if there is nothing to say of that. */
  kept: boolean | undefined;
  /** Whether the user must be told, and not only shown it in the panel. */
  urgent: boolean;
}

export class DocumentNotifications {
  private notifications = new Map<string, StickyNotification>();

  constructor(private readonly showSidebar: () => void) {}

  update(atRisk: IAtRisk[], keptEdits: KeptEdits[]): void {
    const before = this.notifications;
    this.notifications = new Map();
    const notification = (id: string, type: Notification.TypeOptions) => {
      const found = before.get(id) ?? new StickyNotification(type);
      before.delete(id);
      this.notifications.set(id, found);
      return found;
    };
    for (const { document, reason, kept } of atRisk.filter(each => each.urgent)) {
      const { context } = document;
      notification(document.id, 'error').show(
        `Not saved: ${context.path}: ${reason}.${describeCopy(kept)}`,
        [{ label: 'Download', callback: () => downloadOpen(context) }]
      );
    }
    for (const edits of keptEdits.filter(each => each.document)) {
      const show = { label: 'Show', callback: this.showSidebar };
      const restore = { label: 'Restore', callback: () => void edits.restore() };
      notification(`${edits.copy.id} ${edits.document?.id}`, 'warning').show(
        `This browser has kept unsaved edits to ${edits.label}, from ${edits.when}.`,
        edits.canRestore ? [restore, show] : [show]
      );
    }
    before.forEach(stale => stale.hide());
  }
}

/** A sentence on whether the browser has a copy of the edits, with a space before it. */
export function describeCopy(kept: boolean | undefined): string {
  if (kept === undefined) {
    return '';
  }
  return kept ? ' The edits are kept in this browser.' : ' This browser has no copy of the edits.';
}
