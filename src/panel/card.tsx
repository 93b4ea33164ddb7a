/** The panel's card for one GPU or MIG slice: its names, warnings, readings and chart. */

import * as React from 'react';

import { formatUsage, gpuLabel } from '../format';
import { ISample } from '../history';
import { IGpu, IStatus, memoryOf, ThrottleReason } from '../status';
import { Chart } from './chart';
import { LabelledValue, Meter, Warning } from './components';

const THROTTLE_WARNINGS: Record<ThrottleReason, string> = {
  heat: 'Throttled: it is too hot, so it runs slower.',
  'power-supply': 'Throttled by its power supply, so it runs slower.',
  hardware: 'Throttled by its hardware, so it runs slower.'
};

interface IGpuCardProps {
  gpu: IGpu;
  vendor: IStatus['vendor'];
  /** Its name in each sample of `history`. */
  gpuKey: string;
  history: ISample[];
}

export function GpuCard(props: IGpuCardProps) {
  const { gpu, vendor } = props;
  const tool = vendor === 'amd' ? 'amd-smi' : 'nvidia-smi';
  const name = gpu.name ?? 'Unknown GPU';
  return (
    <section className="jp-gpu-Card" aria-label={`${gpuLabel(gpu)}, ${name}`}>
      <header title={gpu.uuid ?? undefined}>
        <h3>{gpuLabel(gpu)}</h3>
        {gpu.smi_index !== null && (
          <small>
            GPU {gpu.smi_index} in {tool}
          </small>
        )}
        <p>{name}</p>
      </header>
      {gpu.mig_profile && <LabelledValue label="MIG profile">{gpu.mig_profile}</LabelledValue>}
      {warningsFor(gpu).map(warning => (
        <Warning key={warning}>{warning}</Warning>
      ))}
      {!gpu.lost && <Readings {...props} />}
    </section>
  );
}

function Readings({ gpu, gpuKey, history }: IGpuCardProps) {
  const { utilization, temperature, power, clock = null } = gpu;
  const { used, total } = memoryOf(gpu);
  const memoryLabel = gpu.system_memory ? 'System memory' : 'Memory';
  const missing = gpu.mig_profile ? 'n/a on MIG' : 'not reported';
  // A MIG slice has no sensors of its own, so these are the whole card's.
  const [temperatureLabel, powerLabel, clockLabel] = gpu.mig_profile
    ? ['Card temperature', 'Card power', 'Card clock']
    : ['Temperature', 'Power', 'Clock'];
  return (
    <>
      <Meter
        label={memoryLabel}
        text={used === null ? 'not reported' : formatUsage(used, total)}
        used={used}
        limit={total}
      />
      <LabelledValue label="Utilisation">
        {utilization === null ? missing : `${utilization}%`}
      </LabelledValue>
      <Chart {...{ history, gpuKey, memoryLabel, memoryTotal: total }} />
      {temperature !== null && (
        <LabelledValue label={temperatureLabel}>{temperature} °C</LabelledValue>
      )}
      {power !== null && (
        <LabelledValue label={powerLabel}>{outOf(power, gpu.power_limit)} W</LabelledValue>
      )}
      {clock !== null && (
        <LabelledValue label={clockLabel}>{outOf(clock, gpu.clock_max)} MHz</LabelledValue>
      )}
    </>
  );
}

function outOf(value: number, limit?: number | null): string {
  return (limit ? [value, limit] : [value]).map(Math.round).join(' / ');
}

function warningsFor(gpu: IGpu): string[] {
  const warnings = (gpu.throttled ?? []).map(reason => THROTTLE_WARNINGS[reason]);
  if (gpu.fault) {
    warnings.push(gpu.fault);
  } else if (gpu.lost) {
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
