/** The banner that says why the job cannot be reached, whether or not the sidebar is open. */

import { Button, ReactWidget } from '@jupyterlab/ui-components';
import { Widget } from '@lumino/widgets';
import * as React from 'react';

import { Documents } from '../documents';
import { NoticeText } from '../panel/notice';
import { RefreshingWidget } from '../refreshingwidget';
import { StatusStream } from '../statusstream';

const MOST_NAMES = 3;

interface IBannerProps {
  stream: StatusStream;
  documents: Documents;
  showSidebar: () => void;
}

/** Floats the banner over the page, as JupyterLab and Notebook have no area for it in common. */
export function addBanner(props: IBannerProps): void {
  const widget: ReactWidget = new RefreshingWidget(props.stream, () => <Banner {...props} />);
  props.documents.changed.connect(() => widget.update());
  widget.addClass('jp-gpu-BannerHost');
  Widget.attach(widget, document.body);
}

function Banner({ stream, documents, showSidebar }: IBannerProps) {
  const { notice, state } = stream;
  const [hiddenHeadline, hide] = React.useState<string | null>(null);
  React.useEffect(() => hide(null), [state]);
  if (!notice || notice.headline === hiddenHeadline) {
    return null;
  }
  const { unsaved } = documents;
  return (
    <div className="jp-gpu-Banner" data-state={state} role="alert">
      <div>
        <NoticeText notice={notice} />
        {unsaved.length > 0 && <p className="jp-gpu-unsaved">Not saved: {listOf(unsaved)}.</p>}
        {!unsaved.length && state === 'ended' && <p>This tab has no unsaved edits.</p>}
      </div>
      <div className="jp-gpu-Buttons">
        {unsaved.length > 0 && <Button onClick={showSidebar}>Show Unsaved</Button>}
        <Button onClick={() => hide(notice.headline)}>Hide</Button>
      </div>
    </div>
  );
}

function listOf(paths: string[]): string {
  const more = paths.length - MOST_NAMES;
  return paths.slice(0, MOST_NAMES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
