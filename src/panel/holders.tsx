/** The panel's "Who holds the memory" section: the kernels and processes that use GPU memory. */

import { JupyterFrontEnd } from '@jupyterlab/application';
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
import { formatBytes, gpuLabel, kernelLabel, sumKnown } from '../format';
import { gpuIcon } from '../icon';
import { Holder, IGpu } from '../status';
import { Note, Section } from './components';

type Commands = Pick<JupyterFrontEnd, 'commands'>;

/** One holder's memory across all the GPUs. */
interface IRow {
  key: string;
  holder: Holder;
  memory: number | null;
  gpus: string[];
}

const KIND_ORDER = ['kernel', 'process', 'unknown', 'others'];

export function HoldersSection({ gpus, commands }: Commands & { gpus: IGpu[] }) {
  const rows = rowsOf(gpus);
  const unreported = gpus.filter(gpu => gpu.holders === null).map(gpuLabel);
  return (
    <Section title="Who holds the memory">
      <ul className="jp-gpu-Holders">
        {rows.map(row => (
          <Row key={row.key} {...{ row, commands }} />
        ))}
      </ul>
      {unreported.length > 0 && <Note>The driver does not say for {unreported.join(', ')}.</Note>}
      {!rows.length && !unreported.length && <Note>No process is using these GPUs.</Note>}
    </Section>
  );
}

/** One holder. A notebook or console opens on a click, and any kernel can be shut down. */
function Row({ row: { holder, memory, gpus }, commands }: Commands & { row: IRow }) {
  const [name, icon] = nameAndIcon(holder);
  const text = (
    <>
      <icon.react tag="span" />
      <span className="jp-gpu-Holder-name">{name}</span>
      <span>{memory === null ? '' : formatBytes(memory)}</span>
      <small>{gpus.join(', ')}</small>
    </>
  );
  const kernel = holder.kind === 'kernel' ? holder : null;
  const openCommand = { notebook: 'docmanager:open', console: 'console:open' }[kernel?.type ?? ''];
  return (
    <li>
      {kernel && openCommand ? (
        <button
          className="jp-gpu-Holder"
          title={`Open ${kernel.type === 'notebook' ? kernel.path : name}`}
          onClick={() => void commands.execute(openCommand, { path: kernel.path })}
        >
          {text}
        </button>
      ) : (
        <div className="jp-gpu-Holder" title={name}>
          {text}
        </div>
      )}
      {kernel && (
        <Button
          minimal
          title={`Shut down ${name}`}
          aria-label={`Shut down ${name}`}
          onClick={() => void commands.execute(Command.shutDown, { id: kernel.kernel_id, name })}
        >
          <closeIcon.react tag="span" />
        </Button>
      )}
    </li>
  );
}

function nameAndIcon(holder: Holder): [string, LabIcon] {
  switch (holder.kind) {
    case 'kernel': {
      const icon = { notebook: notebookIcon, console: consoleIcon }[holder.type ?? ''];
      return [kernelLabel(holder), icon ?? kernelIcon];
    }
    case 'process':
      return [`${holder.command} (pid ${holder.pid})`, terminalIcon];
    case 'others':
      return ['Other people', usersIcon];
    default:
      return ['Processes not visible from here', gpuIcon];
  }
}

/**
 * Makes one row for each holder, with its memory added up over the GPUs. The user's own come first,
 * and then they go by name: a row that was sorted by size could move from under a click.
 */
function rowsOf(gpus: IGpu[]): IRow[] {
  const rows = new Map<string, IRow>();
  for (const gpu of gpus) {
    for (const holder of gpu.holders ?? []) {
      const id = holder.kind === 'kernel' ? holder.kernel_id : '';
      const key = `${KIND_ORDER.indexOf(holder.kind)} ${nameAndIcon(holder)[0]} ${id}`;
      const row = rows.get(key);
      const memory = sumKnown([row?.memory ?? null, holder.memory]);
      rows.set(key, { key, holder, memory, gpus: [...(row?.gpus ?? []), gpuLabel(gpu)] });
    }
  }
  return [...rows.values()].sort((a, b) => a.key.localeCompare(b.key));
}
