import { TextItem } from '@jupyterlab/statusbar';
import * as React from 'react';

import { Feed } from './feed';
import { bytesOf, clock, sum } from './format';
import { gpuIcon } from './icon';
import { markPassed } from './reminders';
import { ISettings } from './settings';
import { IGpu } from './status';

export function StatusItem(props: { feed: Feed; settings: ISettings; show: () => void }) {
  const { status, timeLeft, link } = props.feed;
  if (!props.settings.showStatusItem || !status || !(status.gpus.length || status.job)) {
    return null;
  }
  const parts = link === 'live' ? readings(status.gpus) : [`GPUs ${link}`];
  if (timeLeft !== null && link !== 'released') {
    parts.push(`${clock(timeLeft)} left`);
  }
  return (
    <button
      className="jp-gpu-StatusItem"
      data-urgent={markPassed(timeLeft, props.settings) !== null}
      title="Show GPUs"
      onClick={props.show}
    >
      <gpuIcon.react tag="span" />
      <TextItem source={parts.join(' | ')} />
    </button>
  );
}

function readings(gpus: IGpu[]): string[] {
  const loads = gpus.map(gpu => gpu.utilization).filter(load => load !== null);
  const load = loads.length ? ` ${Math.round((sum(loads) ?? 0) / loads.length)}%` : '';
  const measured = gpus.filter(gpu => gpu.memory_used !== null);
  const used = sum(measured.map(gpu => gpu.memory_used));
  const count = ['No GPU', 'GPU'][gpus.length] ?? `${gpus.length} GPUs`;
  const memory = used === null ? [] : [bytesOf(used, sum(measured.map(gpu => gpu.memory_total)))];
  return [count + load, ...memory];
}
