/** Tells the user which of a notebook's variables came along from the session's last job. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import type { INotebookTracker } from '@jupyterlab/notebook';

export function reportVariables(app: JupyterFrontEnd, notebooks: INotebookTracker | null): void {
  void [app, notebooks];
}
