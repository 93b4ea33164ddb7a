import { Signal } from '@lumino/signaling';

import { Cells } from './cells';
import { IRun } from './record';

export interface IOffer {
  run: IRun;
  cells: Cells;
}

/** Missed output that waits for the user, because it could not simply go into its cell. */
export class Offers {
  readonly changed = new Signal<this, void>(this);
  private readonly offers = new Map<string, IOffer>();

  get all(): IOffer[] {
    return [...this.offers.values()].sort((a, b) => a.run.sent - b.run.sent);
  }

  has(id: string): boolean {
    return this.offers.has(id);
  }

  add(offer: IOffer): void {
    if (!offer.cells.context.isDisposed) {
      this.offers.set(offer.run.id, offer);
      this.changed.emit();
    }
  }

  withdraw(unwanted: (offer: IOffer) => boolean): void {
    this.offers.forEach((offer, id) => unwanted(offer) && this.offers.delete(id));
    this.changed.emit();
  }
}
