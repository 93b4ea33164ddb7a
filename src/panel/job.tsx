import { JupyterFrontEnd } from '@jupyterlab/application';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Command } from '../commands';
import { Feed } from '../feed';
import { bytesOf, clock, decimal, minutes } from '../format';
import { isUnused, markPassed } from '../reminders';
import { ISettings } from '../settings';
import { IJob } from '../status';
import { Fact, Meter, Section, Warning } from './parts';

interface IJobProps {
  job: IJob;
  feed: Feed;
  settings: ISettings;
  commands: JupyterFrontEnd['commands'];
}

export function Job({ job, feed, settings, commands }: IJobProps) {
  const left = feed.timeLeft;
  return (
    <Section title="Job">
      <div className="jp-gpu-Columns">
        <div>
          {job.site && <Fact label="Site">{job.site}</Fact>}
          <Fact label="Node">{job.node}</Fact>
          {job.id && <Fact label="Job ID">{job.id}</Fact>}
          {job.idle_timeout && <Fact label="Idle timeout">{minutes(job.idle_timeout)}</Fact>}
        </div>
        <div>
          {job.id && (
            <Meter
              label="Time left"
              text={left === null ? 'no limit known' : clock(left)}
              used={left}
              limit={job.time_limit}
              urgent={markPassed(left, settings) !== null}
            />
          )}
          <Meter
            label="CPU"
            text={cores(job.cpus_used, job.cpus_limit)}
            used={job.cpus_used ?? 0}
            limit={job.cpus_limit}
            urgent={false}
          />
          <Meter
            label="RAM"
            text={job.memory_used === null ? '–' : bytesOf(job.memory_used, job.memory_limit)}
            used={job.memory_used}
            limit={job.memory_limit}
          />
        </div>
      </div>
      {isUnused(feed, settings) && (
        <Warning>
          Unused for {minutes(feed.status?.unused_for ?? 0)}. Release the GPUs if you are done.
        </Warning>
      )}
      <Button
        className="jp-gpu-release"
        title={commands.caption(Command.release)}
        onClick={() => void commands.execute(Command.release)}
      >
        Release GPUs
      </Button>
    </Section>
  );
}

function cores(used: number | null, limit: number | null): string {
  const busy = used === null ? '–' : used.toFixed(1);
  return limit ? `${busy} / ${decimal(limit)} ${limit === 1 ? 'core' : 'cores'}` : `${busy} cores`;
}
