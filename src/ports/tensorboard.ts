/**
 * Makes `%tensorboard` show its page. Its output aims a frame at this page's host and the node's
 * port, where this computer has nothing, or something else. So the frame is aimed at a forward.
 * The output itself stays as TensorBoard wrote it, and so works wherever the notebook goes.
 */

import { StatusStream } from '../statusstream';
import { addressOf, forwardingOf } from './reach';

interface IBoard {
  port: number;
  /** Where TensorBoard aimed it. */
  original: string;
  /** Whether this page has asked the present client for the port, and why that was refused. */
  hasAsked: boolean;
  refusal?: string | null;
}

export function showTensorBoards(stream: StatusStream): void {
  if (!stream.facts.inSession) {
    return;
  }
  const boards = new WeakMap<HTMLIFrameElement, IBoard>();
  const frames = document.getElementsByTagName('iframe');
  const aimAll = () => {
    for (const frame of Array.from(frames)) {
      const board = boards.get(frame) ?? boardIn(frame);
      if (board) {
        boards.set(frame, board);
        aim(frame, board, stream);
      }
    }
  };
  // It is told before anything that the first address serves can load.
  new MutationObserver(aimAll).observe(document.body, { subtree: true, attributeFilter: ['src'] });
  stream.changed.connect(aimAll);
}

/** Null for any other frame, and for one that the user's TENSORBOARD_PROXY_URL has aimed. */
function boardIn(frame: HTMLIFrameElement): IBoard | null {
  if (!frame.id.startsWith('tensorboard-frame-') || !frame.src) {
    return null;
  }
  const { hostname, port, pathname } = new URL(frame.src);
  const hasOwnProxy = frame.nextElementSibling?.textContent?.includes('const port = 0;');
  return hostname === location.hostname && port && pathname === '/' && !hasOwnProxy
    ? { port: Number(port), original: frame.src, hasAsked: false }
    : null;
}

function aim(frame: HTMLIFrameElement, board: IBoard, stream: StatusStream): void {
  const forwarding = forwardingOf(stream.facts);
  const address = forwarding === 'older' ? board.original : addressOf(board.port, stream.facts);
  if (address) {
    return load(frame, address);
  }
  if (forwarding === 'client' && !board.hasAsked) {
    void stream.client
      .ask({ type: 'forward', port: board.port })
      .then(error => (board.refusal = error));
  }
  board.hasAsked = forwarding === 'client';
  // One that has loaded keeps its page through an outage.
  if (frame.src === board.original) {
    say(frame, board.refusal ?? `Waiting for gpunb to forward port ${board.port}…`);
  }
}

function load(frame: HTMLIFrameElement, address: string): void {
  if (frame.src !== address) {
    frame.src = address;
  }
  frame.removeAttribute('srcdoc');
}

/** Shows the text in place of the frame's address. */
function say(frame: HTMLIFrameElement, text: string): void {
  const paragraph = document.createElement('p');
  paragraph.style.cssText = 'font-family: system-ui; color: gray';
  paragraph.textContent = text;
  if (frame.srcdoc !== paragraph.outerHTML) {
    frame.srcdoc = paragraph.outerHTML;
  }
}
