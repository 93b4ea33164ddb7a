/** Finds the widgets that are open in this tab. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { Widget } from '@lumino/widgets';

/** The widgets in the main area, the side bars and the bottom panel. */
export function openWidgets(shell: JupyterFrontEnd.IShell): Widget[] {
  return ['main', 'left', 'right', 'down'].flatMap(area => {
    try {
      return [...shell.widgets(area)];
    } catch {
      return []; // not every shell has every area
    }
  });
}
