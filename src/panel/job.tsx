/** The panel's "Job" section: where the job runs, its time left, CPU and RAM, Renew and Release. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Command } from '../commands';
import { formatCountdown, formatDecimal, formatMinutes, formatUsage } from '../format';
import { mayRenew } from '../session/renew';
import { ISettings } from '../settings';
import { IJob } from '../status';
import { StatusStream } from '../statusstream';
import { areGpusUnused, lowestThresholdPassed } from '../warnings';
import { LabelledValue, Meter, Section, Warning } from './components';

interface IJobSectionProps {
  job: IJob;
  stream: StatusStream;
  settings: ISettings;
  commands: JupyterFrontEnd['commands'];
}

export function JobSection({ job, stream, settings, commands }: IJobSectionProps) {
  const left = stream.timeLeft;
  const unknown = stream.state === 'live' ? 'no limit known' : '–';
  return (
    <Section title="Job">
      <div className="jp-gpu-Columns">
        <div>
          {job.site && <LabelledValue label="Site">{job.site}</LabelledValue>}
          <LabelledValue label="Node">{job.node}</LabelledValue>
          {job.id && <LabelledValue label="Job ID">{job.id}</LabelledValue>}
          {job.idle_timeout && (
            <LabelledValue label="Idle timeout">
              {job.idle_timeout < 60
                ? `${job.idle_timeout} seconds`
                : formatMinutes(job.idle_timeout)}
            </LabelledValue>
          )}
        </div>
        <div>
          {job.id && (
            <Meter
              label="Time left"
              text={left === null ? unknown : formatCountdown(left)}
              used={left}
              limit={job.time_limit}
              urgent={lowestThresholdPassed(left, settings) !== null}
            />
          )}
          <Meter
            label="CPU"
            text={formatCores(job.cpus_used, job.cpus_limit)}
            used={job.cpus_used ?? 0}
            limit={job.cpus_limit}
            urgent={false}
          />
          <Meter
            label="RAM"
            text={job.memory_used === null ? '–' : formatUsage(job.memory_used, job.memory_limit)}
            used={job.memory_used}
            limit={job.memory_limit}
          />
        </div>
      </div>
      {areGpusUnused(stream, settings) && (
        <Warning>
          Unused for {formatMinutes(stream.status?.unused_for ?? 0)}. Release the GPUs if you are
          done.
        </Warning>
      )}
      <div className="jp-gpu-Buttons">
        {mayRenew(stream) && (
          <Button
            title={commands.caption(Command.renew)}
            onClick={() => void commands.execute(Command.renew)}
          >
            Renew
          </Button>
        )}
        <Button
          title={commands.caption(Command.release)}
          onClick={() => void commands.execute(Command.release)}
        >
          Release GPUs
        </Button>
      </div>
    </Section>
  );
}

function formatCores(used: number | null, limit: number | null): string {
  const busy = used === null ? '–' : used.toFixed(1);
  return limit
    ? `${busy} / ${formatDecimal(limit)} ${limit === 1 ? 'core' : 'cores'}`
    : `${busy} cores`;
}
