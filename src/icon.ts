/** The graphics card icon, for the sidebar's tab and the status bar. */

import { LabIcon } from '@jupyterlab/ui-components';

export const gpuIcon = new LabIcon({
  name: 'jupyterlab-gpu:gpu',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3 jp-icon-selectable" fill="#616161" fill-rule="evenodd" d="M0 3h4v2h18a2 2
      0 0 1 2 2v9a2 2 0 0 1-2 2h-4v3H8v-3H4v4H2V5H0zm17 4.5a4 4 0 1 0 0 8 4 4 0 0 0 0-8zm0 2.5a1.5
      1.5 0 1 1 0 3 1.5 1.5 0 0 1 0-3zM6 8v2h5V8zm0 5v2h5v-2z"/>
  </svg>`
});
