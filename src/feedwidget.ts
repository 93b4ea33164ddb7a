import { ReactWidget } from '@jupyterlab/ui-components';
import * as React from 'react';

import { Feed } from './feed';

/** A React view that follows the feed, and draws nothing while it is out of sight. */
export class FeedWidget extends ReactWidget {
  constructor(
    feed: Feed,
    private readonly view: () => React.ReactElement
  ) {
    super();
    feed.changed.connect(() => this.isVisible && this.update());
  }

  protected render(): React.ReactElement {
    return this.view();
  }

  protected onAfterShow(): void {
    this.update();
  }

  protected onActivateRequest(): void {
    // Not at once: as the palette closes, it hands the focus back to where it was.
    window.requestAnimationFrame(() => this.node.focus());
  }
}
