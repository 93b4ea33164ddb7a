/** The JupyterLab widget that holds the panel, and another that holds the status bar item. */

import { ReactWidget } from '@jupyterlab/ui-components';
import * as React from 'react';

import { StatusStream } from './statusstream';

/** Redraws a React view whenever the status stream changes, unless it is out of sight. */
export class RefreshingWidget extends ReactWidget {
  constructor(
    stream: StatusStream,
    private readonly view: () => React.ReactElement
  ) {
    super();
    stream.changed.connect(() => this.isVisible && this.update());
  }

  protected render(): React.ReactElement {
    return this.view();
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected onActivateRequest(): void {
    // Take the focus a frame later: as the palette closes, it hands the focus back to where it was.
    window.requestAnimationFrame(() => this.node.focus());
  }
}
