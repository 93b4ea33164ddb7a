"""Jupyter's --config file: the user's own configuration, under the few settings that we need.

The server runs this itself, so the token goes from its file into memory, and is in no command
line or environment. It serves every server from notebook 4 on, and so runs on Python 2.7 too.
"""

import json
import os
import re
import runpy
import sys

from traitlets.config import Application

app = Application.instance()
folder = os.environ["GPUNB_SESSION_DIR"]
with open(os.path.join(os.environ["GPUNB_RUNTIME"], "settings.json")) as file:
    settings = json.load(file)  # from node/jupyter.py
with open(os.path.join(folder, "token")) as file:
    token = file.read()

if not app.has_trait("token"):
    with open(os.path.join(folder, "problem"), "w") as file:
        file.write(
            "Jupyter Notebook {} is too old to ask for a token (that came in 4.3), so anyone on "
            "the node could run code as you.\nChoose an environment with a newer Jupyter, "
            "by --environment, --module, --conda or --venv.\n".format(getattr(app, "version", ""))
        )
    sys.exit(1)

ours = {
    "ip": "127.0.0.1",
    "port": getattr(app, "port", None),  # from our command line
    "port_retries": 0,
    "sock": "",
    "certfile": "",
    "keyfile": "",
    "client_ca": "",
    "base_url": "/{}/".format(settings["session_id"]),
    "open_browser": False,
    "allow_root": True,
}
if settings["has_own_root"]:
    ours["root_dir" if app.has_trait("root_dir") else "notebook_dir"] = os.getcwd()
if not app.has_trait("identity_provider_class"):
    ours["token"] = token

# Settings also arrive later, from jupyter_lab_config and from NotebookApp sections that are
# translated for the new server. Whichever sets one of ours, it is set back.
for name in filter(app.has_trait, list(ours)):
    setattr(app, name, ours[name])
    ours[name] = getattr(app, name)
    app.observe(lambda change: setattr(app, change["name"], ours[change["name"]]), name)

# --config stands in for the user's main file, so load that here.
Application.load_config_file(
    app, getattr(app, "config_file_name", ""), path=getattr(app, "config_file_paths", None)
)

# Jupyter names its cookie after the port, and clears one that it cannot read. So the requests of a
# tab left from an earlier session would log this session's tabs out.
cookie = app.config["IdentityProvider"]["cookie_name"] = "gpunb-" + settings["session_id"]
if "token" in ours:
    app.tornado_settings["cookie_name"] = cookie  # type: ignore[attr-defined]
    app.observe(lambda change: change["new"].update(cookie_name=cookie), "tornado_settings")

app.config["IdentityProvider"]["token"] = token
app.config["PasswordIdentityProvider"]["token"] = token
if settings["kernel_ipc"]:
    # Anyone on the node could read a kernel's output from a loopback port.
    app.config["KernelManager"]["transport"] = "ipc"
    app.config["KernelManager"].pop("ip", None)
if os.environ.get("GPUNB_KERNEL", "python3") != "python3":
    app.config["MultiKernelManager"]["default_kernel_name"] = os.environ["GPUNB_KERNEL"]

hooks = os.path.abspath(os.path.join(os.environ["GPUNB_PAYLOAD"], "jupyterlab_gpu", "hooks"))

# For the magics. IPython's own settings for this would replace the user's lists.
# Inside another session, of this release or another, the user's own has been put aside already.
if not re.search(r"/jupyterlab_gpu/\w+/startup\.py$", os.environ.get("PYTHONSTARTUP", "")):
    os.environ["GPUNB_USER_STARTUP"] = os.environ.get("PYTHONSTARTUP", "")
os.environ["PYTHONSTARTUP"] = os.path.join(hooks, "startup.py")
if settings["watches_for_idle"]:
    os.environ["GPUNB_BUSY_FILE"] = os.path.join(os.environ["GPUNB_RUNTIME"], "busy-")
# A kernel can then tell the job's GPUs from those that its kernelspec or its code has set.
devices = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
os.environ["GPUNB_JOB_DEVICES"] = json.dumps({name: os.environ.get(name) for name in devices})

runpy.run_path(os.path.join(hooks, "sidebar.py"))
