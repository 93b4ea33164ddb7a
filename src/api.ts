/** Where the server extension's routes are, under Jupyter's base URL. */

export const API_PATH = 'jupyterlab-gpu/v1';
