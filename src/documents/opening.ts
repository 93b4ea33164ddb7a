/** Finds each document that this tab opens. JupyterLab has no signal for that. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { IDocumentManager } from '@jupyterlab/docmanager';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import { Widget } from '@lumino/widgets';

import { openWidgets } from '../widgets';

export interface IOpened {
  context: DocumentRegistry.Context;
  /** False if it had been changed by the time that it was found. */
  isAsLoaded: boolean;
  /** Whether the user has asked to close it, so that JupyterLab asks what to do with its edits. */
  closing: boolean;
}

/** Calls `onOpened` once for each document, as soon as it is loaded. */
export function followOpening(
  app: JupyterFrontEnd,
  manager: IDocumentManager,
  onOpened: (opened: IOpened) => void
): void {
  const found = new WeakMap<DocumentRegistry.Context, IOpened>();
  const seen = new WeakSet<Widget>();
  const follow = <T extends Widget | undefined>(widget: T): T => {
    const context = widget && manager.contextForWidget(widget);
    if (!context || seen.has(widget)) {
      return widget;
    }
    seen.add(widget);
    const isAsLoaded = !(context.isReady && context.model.dirty);
    const opened = found.get(context) ?? { context, isAsLoaded, closing: false };
    if (!found.has(context)) {
      found.set(context, opened);
      context.model.contentChanged.connect(() => (opened.closing = false));
      void context.ready.then(() => context.isDisposed || onOpened(opened));
    }
    const close = widget.close.bind(widget);
    widget.close = () => {
      opened.closing = true;
      close();
    };
    return widget;
  };
  const open = manager.open.bind(manager);
  manager.open = (...given) => follow(open(...given));
  const create = manager.createNew.bind(manager);
  manager.createNew = (...given) => follow(create(...given));
  const clone = manager.cloneWidget.bind(manager);
  manager.cloneWidget = widget => follow(clone(widget));
  void app.restored.then(() => openWidgets(app.shell).forEach(follow));
}
