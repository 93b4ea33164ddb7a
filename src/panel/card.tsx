import * as React from 'react';

import { ISample } from '../feed';
import { bytesOf, gpuLabel } from '../format';
import { IGpu, Throttle } from '../status';
import { Chart } from './chart';
import { Fact, Meter, Warning } from './parts';

const THROTTLES: Record<Throttle, string> = {
  heat: 'Throttled: it is too hot, so it runs slower.',
  'power-supply': 'Throttled by its power supply, so it runs slower.',
  hardware: 'Throttled by its hardware, so it runs slower.'
};

export function Card({ gpu, place, history }: { gpu: IGpu; place: number; history: ISample[] }) {
  const name = gpu.name ?? 'Unknown GPU';
  return (
    <section className="jp-gpu-Card" aria-label={`${gpuLabel(gpu)}, ${name}`}>
      <header title={gpu.uuid ?? undefined}>
        <h3>{gpuLabel(gpu)}</h3>
        {gpu.smi_index !== null && <small>GPU {gpu.smi_index} in nvidia-smi</small>}
        <p>{name}</p>
      </header>
      {gpu.mig_profile && <Fact label="MIG profile">{gpu.mig_profile}</Fact>}
      {warningsFor(gpu).map(warning => (
        <Warning key={warning}>{warning}</Warning>
      ))}
      {!gpu.lost && <Readings {...{ gpu, place, history }} />}
    </section>
  );
}

function Readings({ gpu, place, history }: Parameters<typeof Card>[0]) {
  const { memory_used: used, memory_total: total, utilization, temperature, power } = gpu;
  const watts = [power, gpu.power_limit].filter(value => value !== null).map(Math.round);
  const missing = gpu.mig_profile ? 'n/a on MIG' : 'not reported';
  // A slice has no sensors of its own.
  const [heat, draw] = gpu.mig_profile
    ? ['Card temperature', 'Card power']
    : ['Temperature', 'Power'];
  return (
    <>
      <Meter
        label="Memory"
        text={used === null ? 'not reported' : bytesOf(used, total)}
        used={used}
        limit={total}
      />
      <Fact label="Utilisation">{utilization === null ? missing : `${utilization}%`}</Fact>
      <Chart {...{ history, place, total }} />
      {temperature !== null && <Fact label={heat}>{temperature} °C</Fact>}
      {power !== null && <Fact label={draw}>{watts.join(' / ')} W</Fact>}
    </>
  );
}

function warningsFor(gpu: IGpu): string[] {
  const warnings = (gpu.throttled ?? []).map(reason => THROTTLES[reason]);
  if (gpu.lost) {
    warnings.push('The driver has lost this card. Tell the site, and try another node.');
  }
  if (gpu.shared) {
    warnings.push('Shared with others: its readings include their work.');
  }
  if (gpu.cuda_index === null && gpu.mig_profile) {
    warnings.push(`To use this slice, start a process with CUDA_VISIBLE_DEVICES=${gpu.uuid}`);
  }
  return warnings;
}
