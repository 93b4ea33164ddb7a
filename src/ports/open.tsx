/** Opens a port of the job in a new tab, or says how to. */

import { showErrorMessage } from '@jupyterlab/apputils';
import { URLExt } from '@jupyterlab/coreutils';
import { ServerConnection } from '@jupyterlab/services';
import * as React from 'react';

import { inform, showCommand } from '../dialogs';
import { CommandToCopy } from '../panel/components';
import { commandFor } from '../session/notice';
import { IPort } from '../status';
import { StatusStream } from '../statusstream';
import { addressOf, forwardingOf } from './reach';

/** Opens the port. Call it within the click, since only then does a browser allow a new tab. */
export function openPort(stream: StatusStream, port: IPort): Promise<void> {
  const { facts, status } = stream;
  const number = port.port;
  switch (forwardingOf(facts)) {
    case 'client':
      return forwardAndOpen(stream, number);
    case 'older':
      return showCommand(
        titleFor(number),
        'The gpunb on this computer is too old to forward a port on a click. Upgrade it, or run:',
        `${commandFor('attach', facts, status?.job ?? null)} --forward ${number}`
      );
    case 'away':
      return showCommand(
        titleFor(number),
        'gpunb does not answer on this computer. In a terminal, run:',
        ['gpunb forward', status?.job?.site, status?.job?.session, number].join(' ')
      );
    case 'none':
      return explainManualForwarding(stream, port);
  }
}

async function forwardAndOpen(stream: StatusStream, port: number): Promise<void> {
  const known = addressOf(port, stream.facts);
  // `noopener` would leave no way to send the tab on once the address is known, so it is cut loose.
  const tab = window.open('', '_blank');
  if (tab) {
    tab.opener = null;
  }
  const error = known ? null : await stream.client.ask({ type: 'forward', port });
  const address = addressOf(port, stream.facts);
  if (!address) {
    tab?.close();
    await showErrorMessage(`Port ${port} was not forwarded`, error ?? 'gpunb does not answer.');
  } else if (tab) {
    tab.location.replace(address);
  } else {
    await inform(titleFor(port), <p>The browser blocked a new tab. Open {link(address)}</p>);
  }
}

/** With no gpunb on the user's computer, it points to their own proxy or their own SSH tunnel. */
async function explainManualForwarding(
  { server, status }: StatusStream,
  port: IPort
): Promise<void> {
  const number = port.port;
  if (await hasServerProxy(server)) {
    const address = URLExt.join(server.baseUrl, 'proxy', `${number}/`);
    return inform(
      titleFor(number),
      <p>This Jupyter's jupyter-server-proxy serves it at {link(address)}</p>
    );
  }
  const target = port.addresses.every(each => each === '::1') ? '[::1]' : '127.0.0.1';
  const host = location.hostname === 'localhost' ? '127.0.0.1' : 'localhost'; // not Jupyter's
  return inform(
    titleFor(number),
    <>
      <p>gpunb did not start this Jupyter. If it runs on another machine, open an SSH tunnel:</p>
      <CommandToCopy
        command={`ssh -N -L ${number}:${target}:${number} ${status?.job?.node ?? 'MACHINE'}`}
      />
      <p>Then, or if it runs on this computer, open {link(`http://${host}:${number}/`)}</p>
    </>
  );
}

async function hasServerProxy(server: ServerConnection.ISettings): Promise<boolean> {
  const url = URLExt.join(server.baseUrl, 'server-proxy/servers-info');
  const response = await ServerConnection.makeRequest(url, {}, server).catch(() => null);
  return !!response?.ok;
}

function titleFor(port: number): string {
  return `Open port ${port}`;
}

function link(address: string): React.ReactElement {
  return (
    <a href={address} target="_blank" rel="noopener noreferrer">
      {address}
    </a>
  );
}
