import { JupyterFrontEnd } from '@jupyterlab/application';
import * as React from 'react';

import { Feed } from '../feed';
import { gpuIcon } from '../icon';
import { MissedOutput } from '../missed';
import { ISettings } from '../settings';
import { IStatus } from '../status';
import { Card } from './card';
import { Holders } from './holders';
import { Job } from './job';
import { Missed } from './missed';
import { Section, Warning } from './parts';

interface IPanelProps {
  feed: Feed;
  settings: ISettings;
  commands: JupyterFrontEnd['commands'];
  missed: MissedOutput;
}

export function Panel(props: IPanelProps) {
  const { status, link } = props.feed;
  if (link === 'released') {
    return <Empty cause="The GPUs were released." advice="The job has ended. Close this tab." />;
  }
  if (!status) {
    return link === 'connecting' ? (
      <Empty cause="Asking the driver…" advice={null} />
    ) : (
      <Empty
        cause="gpunb's server extension does not answer."
        advice="If you have just installed gpunb, restart Jupyter. If not, see Jupyter's log."
      />
    );
  }
  return (
    <>
      <div role="status">
        {link === 'offline' && (
          <Warning>Offline, and trying again. These are the last readings.</Warning>
        )}
      </div>
      <Missed missed={props.missed} />
      <div data-link={link}>
        {status.job && <Job {...props} job={status.job} />}
        <Gpus feed={props.feed} status={status} />
        {status.gpus.length > 0 && <Holders gpus={status.gpus} commands={props.commands} />}
      </div>
    </>
  );
}

function Gpus({ feed, status }: { feed: Feed; status: IStatus }) {
  const { gpus, problem, advice } = status;
  return (
    <Section title="GPUs">
      {!gpus.length && <Empty cause={problem ?? 'There is no GPU.'} advice={advice} />}
      {gpus.length > 0 && problem && (
        <Warning>
          {problem} {advice}
        </Warning>
      )}
      <div className="jp-gpu-Cards">
        {gpus.map((gpu, place) => (
          <Card key={place} {...{ gpu, place }} history={feed.history} />
        ))}
      </div>
    </Section>
  );
}

function Empty({ cause, advice }: { cause: string; advice: string | null }) {
  return (
    <div className="jp-gpu-Empty">
      <gpuIcon.react width="32px" />
      <h3>{cause}</h3>
      <p>{advice}</p>
    </div>
  );
}
