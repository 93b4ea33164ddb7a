import * as React from 'react';

import { HISTORY_SECONDS, ISample, Reading } from '../feed';

// More than the slowest refresh: a longer silence is drawn as a gap.
const GAP_SECONDS = 75;

type Point = [x: number, y: number];

interface IChartProps {
  history: ISample[];
  place: number;
  total: number | null;
}

/** Utilisation as an area and memory as a line, each from 0 to 100%. */
export const Chart = React.memo(function Chart({ history, place, total }: IChartProps) {
  const load = runs(history, place, ([utilization]) => utilization);
  const memory = runs(history, place, ([, used]) =>
    used !== null && total ? (100 * used) / total : null
  );
  const span = `${HISTORY_SECONDS / 60} min`;
  if (!load.length && !memory.length) {
    return null;
  }
  return (
    <figure className="jp-gpu-Chart">
      <svg
        viewBox={`0 -3 ${HISTORY_SECONDS} 106`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Utilisation and memory over the last ${span}`}
      >
        <path className="jp-gpu-load jp-mod-area" d={load.map(area).join('')} />
        <path className="jp-gpu-load" d={load.map(line).join('')} />
        <path className="jp-gpu-memory" d={memory.map(line).join('')} />
      </svg>
      <figcaption>
        <span>Last {span}</span>
        {load.length > 0 && <span className="jp-gpu-load">Utilisation</span>}
        {memory.length > 0 && <span className="jp-gpu-memory">Memory</span>}
      </figcaption>
    </figure>
  );
});

/** The unbroken stretches of one reading. A missing one is a gap, and never a zero. */
function runs(
  history: ISample[],
  place: number,
  percent: (reading: Reading) => number | null
): Point[][] {
  const start = (history[history.length - 1]?.at ?? 0) - HISTORY_SECONDS;
  const found: Point[][] = [];
  let last = -Infinity;
  for (const { at, gpus } of history) {
    const value = gpus[place] ? percent(gpus[place]) : null;
    if (value !== null) {
      if (at - last > GAP_SECONDS) {
        found.push([]);
      }
      found[found.length - 1].push([at - start, 100 - value]);
    }
    last = value === null ? -Infinity : at;
  }
  return found;
}

function line(points: Point[]): string {
  return `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join('L')}`;
}

function area(points: Point[]): string {
  return `${line(points)}V100H${points[0][0].toFixed(1)}Z`;
}
