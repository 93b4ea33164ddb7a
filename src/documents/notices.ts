/** The notifications about documents. Each is up for just as long as it is true. */

import { Notification } from '@jupyterlab/apputils';

import { Notice } from '../notifications';
import { OpenDocument } from './document';
import { downloadOpen } from './download';
import { Offer } from './offers';

/** A document whose save has failed, or that cannot be saved now. */
export interface IAtRisk {
  document: OpenDocument;
  reason: string;
  /** Whether the browser's store has its edits. Undefined if there is nothing to say of that. */
  kept: boolean | undefined;
  /** Whether the user must be told, and not only shown it in the panel. */
  urgent: boolean;
}

export class DocumentNotices {
  private notices = new Map<string, Notice>();

  constructor(private readonly showSidebar: () => void) {}

  update(atRisk: IAtRisk[], offers: Offer[]): void {
    const before = this.notices;
    this.notices = new Map();
    const notice = (id: string, type: Notification.TypeOptions) => {
      const found = before.get(id) ?? new Notice(type);
      before.delete(id);
      this.notices.set(id, found);
      return found;
    };
    for (const { document, reason, kept } of atRisk.filter(each => each.urgent)) {
      const { context } = document;
      notice(document.id, 'error').show(`Not saved: ${context.path}: ${reason}.${keeping(kept)}`, [
        { label: 'Download', callback: () => downloadOpen(context) }
      ]);
    }
    for (const offer of offers.filter(each => each.document)) {
      const show = { label: 'Show', callback: this.showSidebar };
      const restore = { label: 'Restore', callback: () => void offer.restore() };
      const when = offer.when;
      notice(`${offer.copy.id} ${offer.document?.id}`, 'warning').show(
        `This browser has kept unsaved edits to ${offer.label}, from ${when}.`,
        offer.fits ? [restore, show] : [show]
      );
    }
    before.forEach(stale => stale.hide());
  }
}

export function keeping(kept: boolean | undefined): string {
  if (kept === undefined) {
    return '';
  }
  return kept ? ' The edits are kept in this browser.' : ' This browser has no copy of the edits.';
}
