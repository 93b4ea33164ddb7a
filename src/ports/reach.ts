/** Who can reach a port of the job, and by which way this page can. */

import { IFacts, presentClient } from '../session/facts';
import { IPort } from '../status';

/**
 * The host name of forwarded ports. It differs from Jupyter's, because cookies ignore ports.
 * client/attach/host_names.py keeps the two apart.
 */
const FORWARDS_HOST = 'localhost';
const EVERYWHERE = ['0.0.0.0', '::'];
const LOOPBACK = ['127.0.0.1', '::1'];

/**
 * Whether gpunb on this computer can forward a port.
 *
 * `client`: it forwards a port when asked. `older`: it cannot be asked. `away`: none answers now.
 * `none`: this Jupyter was not started by gpunb.
 */
export type Forwarding = 'client' | 'older' | 'away' | 'none';

export function forwardingOf(facts: IFacts): Forwarding {
  const client = presentClient(facts);
  if (!facts.inSession) {
    return 'none';
  }
  if (client) {
    return client.forwards ? 'client' : 'older';
  }
  return facts.link === 'unanswered' && facts.stream === 'live' ? 'older' : 'away';
}

/** Where this computer serves that port of the job, if it does. */
export function addressOf(port: number, facts: IFacts): string | null {
  const forward = presentClient(facts)?.forwards?.find(each => each.port === port);
  return forward ? `http://${FORWARDS_HOST}:${forward.local_port}/` : null;
}

/** Whether it can be forwarded: the job's gateway connects only to the node's loopback. */
export function isOnLoopback({ addresses }: IPort): boolean {
  return addresses.some(address => [...EVERYWHERE, ...LOOPBACK].includes(address));
}

/** Whether other machines can connect to it. */
export function isOnNetwork({ addresses }: IPort): boolean {
  return addresses.some(address => !address.startsWith('127.') && address !== '::1');
}
