/** Finds the kernels and terminals that this tab's widgets are connected to. */

import { JupyterFrontEnd } from '@jupyterlab/application';
import { ISessionContext } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { Terminal } from '@jupyterlab/services';
import { Widget } from '@lumino/widgets';

import { openWidgets } from '../widgets';

// The types of consoles and terminals are not imported, so neither extension need be installed.

export interface IOpenTerminal {
  session: Terminal.ITerminalConnection;
  setOption(option: 'closeOnExit' | 'shutdownOnClose', value: boolean): void;
}

export interface IOpenConsole {
  sessionContext: ISessionContext;
  clear(): void;
}

interface IConnectedWidget {
  sessionContext?: ISessionContext;
  console?: IOpenConsole;
  content?: Partial<IOpenTerminal>;
}

export class Connections {
  constructor(
    private readonly shell: JupyterFrontEnd.IShell,
    private readonly manager: IDocumentManager
  ) {}

  /** Those of the notebooks, consoles and other documents. */
  get contexts(): ISessionContext[] {
    const contexts = this.widgets.flatMap(
      widget => widget.sessionContext ?? this.manager.contextForWidget(widget)?.sessionContext ?? []
    );
    return [...new Set(contexts)];
  }

  get consoles(): IOpenConsole[] {
    return this.widgets.flatMap(widget => widget.console ?? []);
  }

  get terminals(): IOpenTerminal[] {
    return this.widgets
      .map(widget => widget.content)
      .filter((content): content is IOpenTerminal => !!content?.session?.reconnect);
  }

  private get widgets(): (Widget & IConnectedWidget)[] {
    return openWidgets(this.shell);
  }
}
