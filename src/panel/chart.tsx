/** The chart of one GPU's utilisation and memory over the last few minutes. */

import * as React from 'react';

import { GpuReading, HISTORY_SECONDS, ISample } from '../history';

// Samples further apart than this are drawn with a gap between. It exceeds the slowest refresh.
const GAP_SECONDS = 75;

type Point = [x: number, y: number];

interface IChartProps {
  history: ISample[];
  gpuKey: string;
  memoryLabel: string;
  memoryTotal: number | null;
}

/** Draws utilisation as an area and memory as a line, each from 0 to 100%. */
export const Chart = React.memo(function Chart(props: IChartProps) {
  const { history, gpuKey, memoryLabel, memoryTotal } = props;
  const utilization = segments(history, gpuKey, ([percent]) => percent);
  const memory = segments(history, gpuKey, ([, used]) =>
    used !== null && memoryTotal ? (100 * used) / memoryTotal : null
  );
  const span = `${HISTORY_SECONDS / 60} min`;
  if (!utilization.length && !memory.length) {
    return null;
  }
  return (
    <figure className="jp-gpu-Chart">
      <svg
        viewBox={`0 -3 ${HISTORY_SECONDS} 106`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Utilisation and ${memoryLabel.toLowerCase()} over the last ${span}`}
      >
        <path className="jp-gpu-load jp-mod-area" d={utilization.map(areaPath).join('')} />
        <path className="jp-gpu-load" d={utilization.map(linePath).join('')} />
        <path className="jp-gpu-memory" d={memory.map(linePath).join('')} />
      </svg>
      <figcaption>
        <span>Last {span}</span>
        {utilization.length > 0 && <span className="jp-gpu-load">Utilisation</span>}
        {memory.length > 0 && <span className="jp-gpu-memory">{memoryLabel}</span>}
      </figcaption>
    </figure>
  );
});

/** Splits one reading's history into unbroken lines. A missing reading is a gap, never a zero. */
function segments(
  history: ISample[],
  gpuKey: string,
  percent: (reading: GpuReading) => number | null
): Point[][] {
  const start = (history[history.length - 1]?.at ?? 0) - HISTORY_SECONDS;
  const found: Point[][] = [];
  let last = -Infinity;
  for (const { at, gpus } of history) {
    const reading = gpus[gpuKey];
    const value = reading ? percent(reading) : null;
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

function linePath(points: Point[]): string {
  return `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join('L')}`;
}

function areaPath(points: Point[]): string {
  return `${linePath(points)}V100H${points[0][0].toFixed(1)}Z`;
}
