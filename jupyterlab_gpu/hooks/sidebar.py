"""Adds the payload's sidebar to the Jupyter server that is starting, and installs nothing.

server_config.py runs this inside servers of any age, and so on Python 2.7 too.
"""

import os
import runpy
import sys

from traitlets.config import Application

NAME = "jupyterlab_gpu"

app = Application.instance()
payload = os.path.abspath(os.environ["GPUNB_PAYLOAD"])
# Notebook 7 is built on JupyterLab 4, and has imported it by now.
lab = getattr(sys.modules.get("jupyterlab"), "__version__", "")
hooks = os.path.join(payload, NAME, "hooks")
fits_sidebar = runpy.run_path(os.path.join(hooks, "lab_version.py"))["fits_sidebar"]

if app.has_trait("jpserver_extensions") and fits_sidebar(lab):
    runpy.run_path(os.path.join(hooks, "load_package.py"))
    # The user's own configuration may replace the whole of this setting, so add to each version.
    app.jpserver_extensions.setdefault(NAME, True)  # type: ignore[attr-defined]
    app.observe(lambda change: change["new"].setdefault(NAME, True), "jpserver_extensions")
    paths = [os.path.join(payload, "share"), os.environ.get("JUPYTER_PATH")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, paths))
else:
    found = "JupyterLab " + lab if lab else "the classic notebook"
    with open(os.path.join(os.environ["GPUNB_SESSION_DIR"], "warnings"), "a") as file:
        file.write("No GPU sidebar: it needs JupyterLab 4, and this is {}.\n".format(found))
