/** The panel's card for one GPU or MIG slice: its names, warnings, readings and chart. */

import * as React from 'react';

import { formatUsage, gpuLabel } from '../format';
import { IGpu, ThrottleReason } from '../status';
import { ISample } from '../statusstream';
import { Chart } from './chart';
import { LabelledValue, Meter, Warning } from './components';

const THROTTLE_WARNINGS: Record<ThrottleReason, string> = {
  heat: 'Throttled: it is too hot, so it runs slower.',
  'power-supply': 'Throttled by its power supply, so it runs slower.',
  hardware: 'Throttled by its hardware, so it runs slower.'
};

interface IGpuCardProps {
  gpu: IGpu;
  /** Its index in the status's list of GPUs, and in each sample of `history`. */
  gpuIndex: number;
  history: ISample[];
}

export function GpuCard({ gpu, gpuIndex, history }: IGpuCardProps) {
  const name = gpu.name ?? 'Unknown GPU';
  return (
    <section className="jp-gpu-Card" aria-label={`${gpuLabel(gpu)}, ${name}`}>
      <header title={gpu.uuid ?? undefined}>
        <h3>{gpuLabel(gpu)}</h3>
        {gpu.smi_index !== null && <small>GPU {gpu.smi_index} in nvidia-smi</small>}
        <p>{name}</p>
      </header>
      {gpu.mig_profile && <LabelledValue label="MIG profile">{gpu.mig_profile}</LabelledValue>}
      {warningsFor(gpu).map(warning => (
        <Warning key={warning}>{warning}</Warning>
      ))}
      {!gpu.lost && <Readings {...{ gpu, gpuIndex, history }} />}
    </section>
  );
}

function Readings({ gpu, gpuIndex, history }: IGpuCardProps) {
  const { memory_used: used, memory_total: total, utilization, temperature, power } = gpu;
  const watts = [power, gpu.power_limit].filter(value => value !== null).map(Math.round);
  const missing = gpu.mig_profile ? 'n/a on MIG' : 'not reported';
  // A MIG slice has no sensors of its own, so these are the whole card's.
  const [temperatureLabel, powerLabel] = gpu.mig_profile
    ? ['Card temperature', 'Card power']
    : ['Temperature', 'Power'];
  return (
    <>
      <Meter
        label="Memory"
        text={used === null ? 'not reported' : formatUsage(used, total)}
        used={used}
        limit={total}
      />
      <LabelledValue label="Utilisation">
        {utilization === null ? missing : `${utilization}%`}
      </LabelledValue>
      <Chart {...{ history, gpuIndex, memoryTotal: total }} />
      {temperature !== null && (
        <LabelledValue label={temperatureLabel}>{temperature} °C</LabelledValue>
      )}
      {power !== null && <LabelledValue label={powerLabel}>{watts.join(' / ')} W</LabelledValue>}
    </>
  );
}

function warningsFor(gpu: IGpu): string[] {
  const warnings = (gpu.throttled ?? []).map(reason => THROTTLE_WARNINGS[reason]);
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
