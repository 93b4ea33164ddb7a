/**
 * The extension's entry point: the JupyterLab plugin that creates the sidebar's parts and connects
 * them.
 */

import { ILayoutRestorer, JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { INotebookTracker } from '@jupyterlab/notebook';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ITranslator } from '@jupyterlab/translation';
import * as React from 'react';

import { addCommands, Command, PLUGIN_ID } from './commands';
import { Documents } from './documents';
import { notifyOfGpuFaults } from './faults';
import { gpuIcon } from './icon';
import { IdleWarning } from './idle';
import { MissedOutput } from './missed';
import { notifyOfMemoryKills } from './outofmemory';
import { Panel } from './panel/panel';
import { showTensorBoards } from './ports/tensorboard';
import { RefreshingWidget } from './refreshingwidget';
import { followSession } from './session';
import { addBanner } from './session/banner';
import { mayRenew, notifyOfFailedRenewals } from './session/renew';
import { DEFAULTS, ISettings } from './settings';
import { StatusItem } from './statusitem';
import { StatusStream } from './statusstream';
import { reportVariables } from './variables';
import { JobWarnings } from './warnings';

/** In Notebook's menu bar, between its spacer and what it says of the kernel. */
const AFTER_THE_MENUS = 1000;

function activate(
  app: JupyterFrontEnd,
  manager: IDocumentManager,
  registry: ISettingRegistry | null,
  palette: ICommandPalette | null,
  statusBar: IStatusBar | null,
  restorer: ILayoutRestorer | null,
  translator: ITranslator | null,
  notebooks: INotebookTracker | null
): void {
  const { commands, shell } = app;
  const settings = { ...DEFAULTS };
  const stream = new StatusStream(app.serviceManager.serverSettings, () => documents.saveAll());
  followSession(app, manager, stream, translator);
  const showSidebar = () => void commands.execute(Command.show);
  const documents: Documents = new Documents(app, manager, { stream, showSidebar });
  const missed = new MissedOutput(app, notebooks, stream, showSidebar);

  const panel = new RefreshingWidget(stream, () => (
    <Panel {...{ stream, settings, commands, missed, documents }} />
  ));
  missed.list.changed.connect(() => panel.update());
  documents.changed.connect(() => panel.update());
  panel.id = 'jupyterlab-gpu';
  panel.title.icon = gpuIcon;
  panel.title.caption = 'GPUs';
  panel.node.tabIndex = -1;
  panel.node.setAttribute('role', 'region');
  panel.node.setAttribute('aria-label', 'GPUs');
  panel.addClass('jp-gpu-Panel');
  shell.add(panel, 'left', { rank: 250 });
  restorer?.add(panel, panel.id);

  addCommands(app, { stream, panel, documents });
  for (const command of [Command.show, Command.renew, Command.release, Command.settings]) {
    palette?.addItem({ command, category: 'GPUs' });
  }
  const item = new RefreshingWidget(stream, () => (
    <StatusItem {...{ stream, settings, showSidebar }} />
  ));
  if (statusBar) {
    statusBar.registerStatusItem(PLUGIN_ID, { item, align: 'left', rank: 2 });
  } else {
    // Notebook has no status bar, and no tab for a side panel, so nothing else would lead to ours.
    item.id = 'jupyterlab-gpu-status';
    item.addClass('jp-gpu-MenuBarItem');
    shell.add(item, 'menu', { rank: AFTER_THE_MENUS });
  }
  new JobWarnings(stream, settings, documents, {
    release: () => void commands.execute(Command.release),
    renew: () => void commands.execute(Command.renew),
    mayRenew: () => mayRenew(stream)
  });
  new IdleWarning(stream, documents);
  notifyOfGpuFaults(stream, panel, showSidebar);
  notifyOfMemoryKills(stream, showSidebar);
  notifyOfFailedRenewals(stream, showSidebar);
  addBanner({ stream, documents, showSidebar });
  reportVariables(app, notebooks);
  showTensorBoards(stream);

  // Wait for the documents and the user's settings, which a warning on loading would need.
  void Promise.allSettled([app.restored, followSettings(registry, settings, stream)]).then(() =>
    stream.start()
  );
}

/** Loads the user's settings into `settings`, and again whenever they change. */
async function followSettings(
  registry: ISettingRegistry | null,
  settings: ISettings,
  stream: StatusStream
): Promise<void> {
  const stored = await registry?.load(PLUGIN_ID);
  const apply = () => {
    Object.assign(settings, stored?.composite);
    stream.setRefresh(settings.refreshSeconds);
  };
  stored?.changed.connect(apply);
  apply();
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN_ID,
  description: 'Shows your job, its GPUs, and the notebooks that hold their memory.',
  autoStart: true,
  requires: [IDocumentManager],
  optional: [
    ISettingRegistry,
    ICommandPalette,
    IStatusBar,
    ILayoutRestorer,
    ITranslator,
    INotebookTracker
  ],
  activate
};

export default plugin;
