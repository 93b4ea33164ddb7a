/** The panel's "Ports" section: where the job's programs listen. A click opens one. */

import { launcherIcon } from '@jupyterlab/ui-components';
import * as React from 'react';

import { openPort } from '../ports/open';
import { addressOf, isOnLoopback, isOnNetwork } from '../ports/reach';
import { IPort } from '../status';
import { StatusStream } from '../statusstream';
import { Note, Section } from './components';

/** Dask's workers and NCCL open dozens, with numbers that Linux picks from the range above this. */
const FIRST_EPHEMERAL_PORT = 32768;
const MOST_SHOWN = 5;

export function PortsSection({ stream }: { stream: StatusStream }) {
  const { ports } = stream;
  if (!ports.length) {
    return null;
  }
  const chosen = ports.filter(each => each.port < FIRST_EPHEMERAL_PORT).length;
  const shown = ports.length <= MOST_SHOWN ? ports.length : Math.min(chosen || 1, MOST_SHOWN);
  const rest = ports.slice(shown);
  const exposed = rest.filter(isOnNetwork).length;
  return (
    <Section title="Ports">
      <Rows stream={stream} ports={ports.slice(0, shown)} />
      {rest.length > 0 && (
        <details className="jp-gpu-MorePorts">
          <summary>
            {rest.length} more{exposed ? `, ${exposed} open to the cluster` : ''}
          </summary>
          <Rows stream={stream} ports={rest} />
        </details>
      )}
      <Note>Other users of this node can connect to any of these.</Note>
    </Section>
  );
}

function Rows({ stream, ports }: { stream: StatusStream; ports: IPort[] }) {
  return (
    <ul className="jp-gpu-Ports">
      {ports.map(port => (
        <li key={port.port}>
          <Row {...{ stream, port }} />
        </li>
      ))}
    </ul>
  );
}

function Row({ stream, port }: { stream: StatusStream; port: IPort }) {
  const opens = isOnLoopback(port);
  const address = addressOf(port.port, stream.facts);
  const text = (
    <>
      <b>{port.port}</b>
      <span>{port.program}</span>
      {opens && <launcherIcon.react tag="span" />}
      <small>{port.notebook ?? `pid ${port.pid}`}</small>
      {opens && address && <small>{address}</small>}
      {!opens && (
        <small>
          Listens only on {port.addresses.join(', ')}. To open it here, have it listen on 127.0.0.1.
        </small>
      )}
      {isOnNetwork(port) && (
        <small className="jp-mod-warn">Open to other users of the cluster</small>
      )}
    </>
  );
  return opens ? (
    <button
      className="jp-gpu-Port"
      title={`Open port ${port.port} in a new tab`}
      onClick={() => void openPort(stream, port)}
    >
      {text}
    </button>
  ) : (
    <div className="jp-gpu-Port">{text}</div>
  );
}
