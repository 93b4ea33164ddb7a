/** Who can reach a port of the job, and by which way a page can (src/ports/reach.ts). */

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { addressOf, isOnLoopback, isOnNetwork, forwardingOf } from '../../src/ports/reach';
import { IClientState, initialFacts, learn, SessionEvent } from '../../src/session/facts';
import { IPort } from '../../src/status';

const live: SessionEvent = { type: 'live' };
const after = (...events: SessionEvent[]) => events.reduce(learn, initialFacts(true));

function client(forwards?: IClientState['forwards']): SessionEvent {
  const rest = { may_renew: true, next: null, ending: null, commands: { attach: '', renew: '' } };
  return { type: 'state', phase: 'serving', forwards, ...rest };
}

test('only a client that lists its forwards is asked for one', () => {
  const unanswered: SessionEvent = { type: 'link', link: 'unanswered' };
  assert.equal(forwardingOf(after(live, client([]))), 'client');
  assert.equal(forwardingOf(after(live, client())), 'older');
  assert.equal(forwardingOf(after(live, unanswered)), 'older');
  assert.equal(forwardingOf(after(live, { type: 'down' }, unanswered)), 'away');
  assert.equal(forwardingOf(after(live)), 'away');
  assert.equal(forwardingOf(learn(initialFacts(false), live)), 'none');
});

test("a forward's address goes with its client, since anyone may then take its port", () => {
  const told = client([{ port: 6006, local_port: 6007 }]);
  assert.equal(addressOf(6006, after(live, told)), 'http://localhost:6007/');
  assert.equal(addressOf(6007, after(live, told)), null);
  assert.equal(addressOf(6006, after(live, told, { type: 'link', link: 'absent' })), null);
});

test('its addresses say whether it can be forwarded, and whether the cluster can reach it', () => {
  const cases: [string[], boolean, boolean][] = [
    [['127.0.0.1', '::1'], true, false],
    [['::'], true, true],
    [['10.0.0.5'], false, true],
    [['10.0.0.5', '127.0.0.1'], true, true],
    [['127.0.1.1'], false, false]
  ];
  for (const [addresses, ...expected] of cases) {
    const port = { addresses } as IPort;
    assert.deepEqual([isOnLoopback(port), isOnNetwork(port)], expected, addresses.join());
  }
});
