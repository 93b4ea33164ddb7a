import { CellRecord, Moment } from './record';

const PAUSE_MS = 500;

/** Tells the server which runs this page has shown and saved, so that no other replays them. */
export class Marks {
  private readonly unsaved = new Set<string>();
  private readonly unreported = new Set<string>();
  private saving: { ids: string[]; at: Moment } | null = null;
  private timer = 0;

  constructor(
    private readonly record: CellRecord,
    private readonly page: {
      /** Up to when it has shown everything. */
      position(): Moment;
      /** The runs that its cells show now. */
      showing(): string[];
      isOffered(id: string): boolean;
    }
  ) {}

  hasShown(id: string): boolean {
    return this.unsaved.has(id);
  }

  shown(id: string): void {
    this.unsaved.add(id);
    this.unreported.add(id);
    this.timer ||= window.setTimeout(() => void this.report(), PAUSE_MS);
  }

  saveStarted(): void {
    const ids = this.withoutOffers([...this.unsaved, ...this.page.showing()]);
    this.saving = { ids, at: this.page.position() };
  }

  async saveCompleted(): Promise<void> {
    const { ids, at } = this.saving ?? { ids: [], at: 0 };
    if (ids.length && (await this.record.mark(ids, at, true))) {
      ids.forEach(id => this.unsaved.delete(id));
    }
  }

  async report(): Promise<void> {
    const ids = this.withoutOffers([...this.unreported]);
    this.timer = 0;
    this.unreported.clear();
    if (ids.length && !(await this.record.mark(ids, this.page.position(), false))) {
      ids.forEach(id => this.unreported.add(id));
    }
  }

  private withoutOffers(ids: string[]): string[] {
    return [...new Set(ids)].filter(id => !this.page.isOffered(id));
  }
}
