/** The panel's "Who holds the memory" section: the kernels and processes that use GPU memory. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import {
  Button,
  closeIcon,
  consoleIcon,
  kernelIcon,
  LabIcon,
  notebookIcon,
  terminalIcon,
  usersIcon
} from '@jupyterlab/ui-components';
import * as React from 'react';

import { Command } from '../commands';
import { formatBytes, gpuLabel, kernelLabel, processLabel, sumKnown } from '../format';
import { gpuIcon } from '../icon';
import { Holder, IGpu } from '../status';
import { Note, Section } from './components';

type Commands = Pick<JupyterFrontEnd, 'commands'>;

/** A holder, or the memory that none of them accounts for. */
type Share = Holder | { kind: 'unattributed'; memory: number; utilization?: undefined };

/** One holder's memory across all the GPUs. */
interface IRow {
  key: string;
  holder: Share;
  memory: number | null;
  /** Where it is, as "cuda:0 (40% busy)". */
  gpus: string[];
}

const KIND_ORDER = ['kernel', 'process', 'unknown', 'others', 'unattributed'];

export function HoldersSection({ gpus, commands }: Commands & { gpus: IGpu[] }) {
  const rows = rowsOf(gpus);
  const unreported = gpus.filter(gpu => gpu.holders === null).map(gpuLabel);
  // The driver's list can be incomplete, so an empty one proves nothing by itself.
  const nobody = gpus.every(gpu => gpu.memory_unattributed === 0 && !gpu.utilization)
    ? 'No process is using these GPUs.'
    : 'The driver lists no process.';
  return (
    <Section title="Who holds the memory">
      <ul className="jp-gpu-Holders">
        {rows.map(row => (
          <Row key={row.key} {...{ row, commands }} />
        ))}
      </ul>
      {unreported.length > 0 && (
        <Note>The driver gives no list of processes for {unreported.join(', ')}.</Note>
      )}
      {!rows.length && !unreported.length && <Note>{nobody}</Note>}
    </Section>
  );
}

/** One holder. A notebook or console opens on a click, and whatever is the user's can be ended. */
function Row({ row: { holder, memory, gpus }, commands }: Commands & { row: IRow }) {
  const [name, icon] = nameAndIcon(holder);
  const kernel = holder.kind === 'kernel' ? holder : null;
  const [title, detail] = linesOf(holder, name);
  const text = (
    <>
      <icon.react tag="span" />
      <span className="jp-gpu-Holder-name">{title}</span>
      <span>{memory === null ? '' : formatBytes(memory)}</span>
      {detail && <small>{detail}</small>}
      <small>{gpus.join(', ')}</small>
    </>
  );
  const openCommand = { notebook: 'docmanager:open', console: 'console:open' }[kernel?.type ?? ''];
  const endButton = endButtonOf(holder, name);
  return (
    <li>
      {kernel && openCommand ? (
        <button
          className="jp-gpu-Holder"
          title={`Open ${name}`}
          onClick={() => void commands.execute(openCommand, { path: kernel.path })}
        >
          {text}
        </button>
      ) : (
        <div className="jp-gpu-Holder" title={name}>
          {text}
        </div>
      )}
      {endButton && (
        <Button
          minimal
          title={endButton.label}
          aria-label={endButton.label}
          onClick={() => void commands.execute(endButton.command, endButton.args)}
        >
          <closeIcon.react tag="span" />
        </Button>
      )}
    </li>
  );
}

function nameAndIcon(holder: Share): [string, LabIcon] {
  switch (holder.kind) {
    case 'kernel': {
      const icon = { notebook: notebookIcon, console: consoleIcon }[holder.type ?? ''];
      return [kernelLabel(holder), icon ?? kernelIcon];
    }
    case 'process':
      return [processLabel(holder), terminalIcon];
    case 'others':
      return ['Other people', usersIcon];
    case 'unattributed':
      return ['Not traced to a process', gpuIcon];
    default:
      return ['Processes not visible from here', gpuIcon];
  }
}

/** Puts what tells two namesakes apart on a line of its own, as a long name is cut short. */
function linesOf(holder: Share, name: string): [title: string, detail?: string] {
  if (holder.kind === 'process') {
    return [holder.command, `pid ${holder.pid}`];
  }
  const folder = holder.kind === 'kernel' && holder.type === 'notebook' && PathExt.dirname(name);
  return folder ? [PathExt.basename(name), `in ${folder}/`] : [name];
}

/** What the cross beside a holder does, or null if it is not the user's to end. */
function endButtonOf(holder: Share, name: string) {
  switch (holder.kind) {
    case 'kernel': {
      const args = { id: holder.kernel_id, name };
      return { label: `Shut down ${name}`, command: Command.shutDown, args };
    }
    case 'process': {
      const args = { pid: holder.pid, command: holder.command };
      return { label: `End ${name}`, command: Command.endProcess, args };
    }
    default:
      return null;
  }
}

/**
 * Makes one row for each holder, with its memory added up over the GPUs. The user's own come first,
 * and then they go by name: a row that was sorted by size could move from under a click.
 */
function rowsOf(gpus: IGpu[]): IRow[] {
  const rows = new Map<string, IRow>();
  for (const gpu of gpus) {
    for (const holder of sharesOf(gpu)) {
      const id = holder.kind === 'kernel' ? holder.kernel_id : '';
      const key = `${KIND_ORDER.indexOf(holder.kind)} ${nameAndIcon(holder)[0]} ${id}`;
      const row = rows.get(key);
      const memory = sumKnown([row?.memory ?? null, holder.memory]);
      const load = typeof holder.utilization === 'number' ? ` (${holder.utilization}% busy)` : '';
      rows.set(key, { key, holder, memory, gpus: [...(row?.gpus ?? []), gpuLabel(gpu) + load] });
    }
  }
  return [...rows.values()].sort((a, b) => a.key.localeCompare(b.key));
}

function sharesOf({ holders, memory_unattributed: memory }: IGpu): Share[] {
  return [...(holders ?? []), ...(memory ? [{ kind: 'unattributed', memory } as const] : [])];
}
