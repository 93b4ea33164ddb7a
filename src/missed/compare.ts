/** Compares what a cell holds with the record's output, however each is split and stored. */

import type { CodeCell } from '@jupyterlab/cells';

import { IRecordedOutput } from './record';
import { widgetOf } from './widgetviews';

/** The fields of an output that a notebook and a kernel's message have in common. */
interface IOutput {
  text?: string | string[];
  ename?: string;
  data?: Record<string, unknown>;
  transient?: { display_id?: string };
}

/** Whether a cell holds all of a run's output and no more, or some of it from the start. */
export function compareOutput(cell: CodeCell, output: IRecordedOutput): 'all' | 'start' | 'other' {
  const [held, recorded] = [heldOutput(cell), asText(outputsOf(output))];
  if (held === recorded) {
    return 'all';
  }
  return held && recorded.startsWith(held) ? 'start' : 'other';
}

/** A cell's output, as a text that is only good for comparing. */
export function heldOutput(cell: CodeCell): string {
  return asText(cell.model.outputs.toJSON() as IOutput[]);
}

/** The outputs that the entries leave. The record has already dropped those that were cleared. */
function outputsOf({ entries }: IRecordedOutput): IOutput[] {
  const ofTypes = (...types: string[]) =>
    entries.filter(entry => types.includes(entry.type)).map(entry => entry.content as IOutput);
  const updates = new Map(
    ofTypes('update_display_data').map(update => [update.transient?.display_id, update])
  );
  return ofTypes('stream', 'display_data', 'execute_result', 'error').map(
    output => updates.get(output.transient?.display_id) ?? output
  );
}

function asText(outputs: IOutput[]): string {
  const parts = outputs.map(({ text, ename, data = {} }) =>
    text === undefined ? `\n${ename ?? widgetOf(data) ?? describe(data)}\n` : joined(text)
  );
  // Of a line that was drawn over, as by a progress bar, only the last state counts.
  const lines = parts.join('').split('\n');
  return lines.map(line => line.split('\r').filter(Boolean).pop() ?? '').join('\n');
}

function describe(data: Record<string, unknown>): string {
  const types = Object.keys(data).sort();
  return JSON.stringify(types.map(type => (/json$/.test(type) ? data[type] : joined(data[type]))));
}

/** A file may store a text as a list of lines. */
function joined(text: unknown): string {
  return [text].flat().join('');
}
