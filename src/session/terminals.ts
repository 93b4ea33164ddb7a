/** Ends the terminals of a job that has ended. */

import { Terminal } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';

import { IOpenTerminal } from './connections';

const LAST_WORDS = '\r\n\x1b[0m[This terminal ended with its job.]\r\n';

/**
 * Leaves a terminal open to be read, and says that it has ended. It gets no new shell, which would
 * receive whatever was typed for the old one.
 */
export function endTerminal(terminal: IOpenTerminal): void {
  const { session } = terminal;
  if (!session.isDisposed) {
    terminal.setOption('closeOnExit', false);
    terminal.setOption('shutdownOnClose', false); // its name may pass to one in the next job
    const received = session.messageReceived as Signal<typeof session, Terminal.IMessage>;
    received.emit({ type: 'stdout', content: [LAST_WORDS] });
    session.dispose();
  }
}
