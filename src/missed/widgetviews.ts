/** Replaces or redraws the ipywidgets that cells show. kernelsync.ts gets their state. */

import type { OutputArea } from '@jupyterlab/outputarea';
import type { Panel, Widget } from '@lumino/widgets';

import type { NotebookCells } from './cells';
import { IEntry } from './record';

const WIDGET_VIEW = 'application/vnd.jupyter.widget-view+json';
const NOT_FOUND = 'Error displaying widget: model not found';

/** How long ipywidgets looks for a widget's state before it gives up, and a little more. */
export const WIDGET_SEARCH_MS = 2500;

type Renderer = Widget & { renderModel(model: unknown): Promise<void> };

/** The comm id of the widget that an output's data displays. */
export function widgetOf(data: Record<string, unknown>): string | undefined {
  return (data[WIDGET_VIEW] as { model_id?: string } | undefined)?.model_id;
}

/** Replaces the widgets that an area shows, and that no longer exist, with their last text. */
export function replaceEndedWidgets({ model }: OutputArea, entries: IEntry[]): void {
  const ended = entries.filter(entry => entry.type === 'widget_text');
  const texts = new Map(ended.map(({ content }) => [content.widget, content.data]));
  for (let place = 0; texts.size && place < model.length; place++) {
    const data = texts.get(widgetOf(model.get(place).data));
    if (data) {
      model.set(place, { output_type: 'display_data', data, metadata: {} });
    }
  }
}

/** Draws again the widgets whose state came just too late, as ipywidgets does not try twice. */
export function redrawLateWidgets({ all, kernel }: NotebookCells): void {
  for (const { model, widgets } of all.map(cell => cell.outputArea)) {
    for (let place = 0; place < Math.min(model.length, widgets.length); place++) {
      const id = widgetOf(model.get(place).data);
      const parts = id && kernel?.hasComm(id) ? ((widgets[place] as Panel).widgets ?? []) : [];
      const renderer = parts.find(part => part.node.textContent === NOT_FOUND);
      renderer?.removeClass('jupyter-widgets');
      void (renderer as Renderer | undefined)?.renderModel(model.get(place));
    }
  }
}
