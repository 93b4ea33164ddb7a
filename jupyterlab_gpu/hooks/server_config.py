"""Jupyter's --config file: the user's own configuration, under the few settings that we need.

The server runs this itself, so the token goes from its file into memory, and is in no command
line or environment. It serves every server from notebook 4 on, and so runs on Python 2.7 too.
"""

import hashlib
import json
import os
import re
import sys

from traitlets.config import Application, Config

app = Application.instance()
folder, runtime = os.environ["GPUNB_SESSION_DIR"], os.environ["GPUNB_RUNTIME"]
with open(os.path.join(runtime, "settings.json")) as file:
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
    # So that a tab stays logged in from one of the session's jobs to the next.
    "cookie_secret": hashlib.sha256(b"cookie " + token.encode()).digest(),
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

# The server's parts have settings too, and there a section for a subclass would beat ours.
folders = ["root_dir", "notebook_dir", "preferred_dir", "file_to_run"]
overruled = folders if settings["has_own_root"] else []
for_kernels = {}  # type: dict[str, tuple[str, str]]
if settings["kernel_ipc"]:
    # Anyone on the node could read a kernel's output from a loopback port.
    for_kernels["transport"] = ("KernelManager", "ipc")
default_kernel = os.environ.get("GPUNB_KERNEL", "python3")
if default_kernel != "python3" or os.path.exists(os.path.join(runtime, "kernel-was-asked-for")):
    for_kernels["default_kernel_name"] = ("MultiKernelManager", default_kernel)


def drop_overruled(config, name=""):  # type: (Config, str) -> None
    keys = list(overruled) if name.endswith(("App", "Manager")) else []
    if name.endswith(("KernelManager", "ConnectionFileMixin")):
        keys += list(for_kernels) + (["ip"] if settings["kernel_ipc"] else [])
    for key, value in list(config.items()):
        if key in keys:
            del config[key]
        elif isinstance(value, Config):
            drop_overruled(value, key)


def update_config(config):  # type: (Config) -> None
    """Drops them before they are checked: the folder that one names may not be on this node."""
    drop_overruled(config)
    type(app).update_config(app, config)
    drop_overruled(app.config)  # extensions share its sections, and load their own files into them
    for key, (section, value) in for_kernels.items():
        app.config[section][key] = value


app.update_config = update_config  # type: ignore[method-assign]
update_config(Config())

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

hooks = os.path.abspath(os.path.join(os.environ["GPUNB_PAYLOAD"], "jupyterlab_gpu", "hooks"))

# For the magics. IPython's own settings for this would replace the user's lists.
# Inside another session, of this release or another, the user's own has been put aside already.
if not re.search(r"/jupyterlab_gpu/\w+/startup\.py$", os.environ.get("PYTHONSTARTUP", "")):
    os.environ["GPUNB_USER_STARTUP"] = os.environ.get("PYTHONSTARTUP", "")
os.environ["PYTHONSTARTUP"] = os.path.join(hooks, "startup.py")
os.environ["GPUNB_BUSY_FILE"] = os.path.join(runtime, "busy-")
# A kernel can then tell the job's GPUs from those that its kernelspec or its code has set.
devices = ["CUDA_DEVICE_ORDER"] + [name + "_VISIBLE_DEVICES" for name in ("CUDA", "HIP", "ROCR")]
os.environ["GPUNB_JOB_DEVICES"] = json.dumps({name: os.environ.get(name) for name in devices})

for hook in ("sidebar.py", "container_kernels.py", "proxy_links.py"):
    # On Python 2.7, runpy would empty the globals of the functions that these leave behind.
    with open(os.path.join(hooks, hook)) as file:
        exec(compile(file.read(), file.name, "exec"), {"__name__": hook})
