/** The item in the status bar or Notebook's menu bar: utilisation, memory and the time left. */

import { TextItem } from '@jupyterlab/statusbar';
import * as React from 'react';

import { formatCountdown, formatUsage, sumKnown } from './format';
import { gpuIcon } from './icon';
import { ISettings } from './settings';
import { IGpu } from './status';
import { StatusStream } from './statusstream';
import { lowestThresholdPassed } from './warnings';

export function StatusItem(props: {
  stream: StatusStream;
  settings: ISettings;
  showSidebar: () => void;
}) {
  const { status, timeLeft, state, notice } = props.stream;
  if (!props.settings.showStatusItem || !status || !(status.gpus.length || status.job)) {
    return null;
  }
  const texts = state === 'live' ? summarise(status.gpus) : [notice?.brief ?? 'GPUs offline'];
  const hasFault = state === 'live' && status.gpus.some(gpu => gpu.fault || gpu.lost);
  if (hasFault) {
    texts.push('GPU fault');
  }
  if (timeLeft !== null && (state === 'live' || timeLeft > 0)) {
    texts.push(`${formatCountdown(timeLeft)} left`);
  }
  return (
    <button
      className="jp-gpu-StatusItem"
      data-urgent={hasFault || lowestThresholdPassed(timeLeft, props.settings) !== null}
      title="Show GPUs"
      onClick={props.showSidebar}
    >
      <gpuIcon.react tag="span" />
      <TextItem source={texts.join(' | ')} />
    </button>
  );
}

/** The mean utilisation and the total memory, as ["2 GPUs 40%", "3.5 / 160 GiB"]. */
function summarise(gpus: IGpu[]): string[] {
  const utilizations = gpus.map(gpu => gpu.utilization).filter(utilization => utilization !== null);
  const utilization = utilizations.length
    ? ` ${Math.round((sumKnown(utilizations) ?? 0) / utilizations.length)}%`
    : '';
  const measured = gpus.filter(gpu => gpu.memory_used !== null);
  const used = sumKnown(measured.map(gpu => gpu.memory_used));
  const count = ['No GPU', 'GPU'][gpus.length] ?? `${gpus.length} GPUs`;
  // Every GPU with unified memory reports the same machine's, so it is not added up.
  const system = gpus.find(gpu => gpu.system_memory)?.system_memory;
  return [
    count + utilization,
    ...(used === null ? [] : [formatUsage(used, sumKnown(measured.map(gpu => gpu.memory_total)))]),
    ...(system ? [`system ${formatUsage(system.used, system.total)}`] : [])
  ];
}
