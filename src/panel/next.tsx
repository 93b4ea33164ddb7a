/** The panel's "Next job" section: the job that a renewal queued, why it waits, and Cancel. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { Button } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Command } from '../commands';
import { formatTime } from '../format';
import { presentClient } from '../session/facts';
import { describeNextJob } from '../session/notice';
import { StatusStream } from '../statusstream';
import { LabelledValue, Section, Warning } from './components';

export function NextJobSection(props: {
  stream: StatusStream;
  commands: JupyterFrontEnd['commands'];
}) {
  const { facts, state, clientHeardAt } = props.stream;
  const next = presentClient(facts)?.next;
  if (!next || state === 'ended') {
    return null;
  }
  if (next.state === 'failed') {
    return (
      <Section title="Next job">
        <Warning>{describeNextJob(next)}</Warning>
      </Section>
    );
  }
  return (
    <Section title="Next job">
      {next.job_id && <LabelledValue label="Next job ID">{next.job_id}</LabelledValue>}
      <LabelledValue label="Request">{next.summary}</LabelledValue>
      {state !== 'waiting' && (
        <LabelledValue label="Takes over">
          {next.at_once ? 'once it has started' : 'after this job'}
        </LabelledValue>
      )}
      {next.starts_in !== null && (
        <LabelledValue label="Expected">{formatTime(clientHeardAt + next.starts_in)}</LabelledValue>
      )}
      {state !== 'waiting' && <p className="jp-gpu-Text">{describeNextJob(next)}</p>}
      <div className="jp-gpu-Buttons">
        <Button
          title={props.commands.caption(Command.cancelNext)}
          onClick={() => void props.commands.execute(Command.cancelNext)}
        >
          Cancel
        </Button>
      </div>
    </Section>
  );
}
