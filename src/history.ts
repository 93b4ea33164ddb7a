/** The last minutes of readings, for the charts. jupyterlab_gpu/server/history.py seeds them. */

import { IGpu, memoryOf } from './status';

/** How far back the charts go. */
export const HISTORY_SECONDS = 300;

export type GpuReading = [utilization: number | null, memory: number | null];

/** The readings at one time, by `gpuKeys`. */
export interface ISample {
  at: number;
  gpus: Record<string, GpuReading | undefined>;
}

/** What the server has kept. An older one gives no `uuids`, and has the order of its status. */
export interface IServerHistory {
  samples: { age: number; gpus: GpuReading[] }[];
  uuids?: (string | null)[];
}

/**
 * Names each GPU in a way that outlasts a change of the list, as when the driver recovers. A card's
 * partitions may share a UUID, and a lost card may have none.
 */
export function gpuKeys(uuids: (string | null)[]): string[] {
  return uuids.map(
    (uuid, place) => `${uuid} ${uuids.slice(0, place).filter(other => other === uuid).length}`
  );
}

export class History {
  /** Oldest first. It is replaced and never changed, so React can tell when to redraw. */
  samples: ISample[] = [];
  private seed: (IServerHistory & { at: number }) | null = null;

  /** Has the server's samples replace these, once a status comes. */
  restartFrom(kept: IServerHistory, at: number): void {
    this.seed = { ...kept, at };
  }

  add(gpus: IGpu[], at: number): void {
    const { seed } = this;
    const uuids = gpus.map(gpu => gpu.uuid);
    const earlier = seed
      ? seed.samples.map(each => sample(seed.at - each.age, seed.uuids ?? uuids, each.gpus))
      : this.samples;
    const readings = gpus.map((gpu): GpuReading => [gpu.utilization, memoryOf(gpu).used]);
    this.samples = earlier.filter(old => old.at > at - HISTORY_SECONDS);
    this.samples.push(sample(at, uuids, readings));
    this.seed = null;
  }
}

function sample(at: number, uuids: (string | null)[], readings: GpuReading[]): ISample {
  const entries = gpuKeys(uuids).map((key, place) => [key, readings[place]] as const);
  return { at, gpus: Object.fromEntries(entries) };
}
