"""Every environment variable that gpunb sets or reads. Users set only CONFIG and SYSTEM_ROOT.

Shell scripts and hooks cannot import this, and spell the names out. A test compares them.
"""

# On the user's computer.
CONFIG = "GPUNB_CONFIG"  # the path of the config file
COMPLETE = "_GPUNB_COMPLETE"  # set by the shell's completion script
LAB_ONLY = "GPUNB_LAB_ONLY"  # for `local`: take JupyterLab from anywhere on PATH

# For the user's `notify_command`, which may read all four.
EVENT = "GPUNB_EVENT"  # `ready`, `time-limit`, `ended`, `login`, `failed` or `sync`
SESSION = "GPUNB_SESSION"  # the session's id
TITLE = "GPUNB_TITLE"  # the notice's heading
MESSAGE = "GPUNB_MESSAGE"  # and its text

# Wherever GPUs are read.
SYSTEM_ROOT = "GPUNB_SYSTEM_ROOT"  # the folder whose sys/ and dev/ describe AMD's GPUs, if not /

# Set by the session's own scripts.
SESSION_DIR = "GPUNB_SESSION_DIR"  # the session's folder
PAYLOAD = "GPUNB_PAYLOAD"  # the folder of the code that was uploaded
JOB_DIR = "GPUNB_JOB_DIR"  # where the scheduler started a user's job script
OWN_KERNEL = "GPUNB_OWN_KERNEL"  # the environment's Python is `expected` or `possible` as a kernel
KERNEL_IPC = "GPUNB_KERNEL_IPC"  # a batch notebook's kernel is to use Unix sockets
PROJECT = "GPUNB_PROJECT"  # the folder from which a project's environment imports its code
PATH_BENEATH = "GPUNB_PATH_BENEATH"  # the PYTHONPATH that goes behind that environment's packages

# Set by the supervisor.
RUNTIME = "GPUNB_RUNTIME"  # the session's private folder on the node
OUTSIDE_CONTAINER = "GPUNB_OUTSIDE_CONTAINER"  # load the environment, but stay out of its image
NODE_GPUS = "GPUNB_NODE_GPUS"  # a job's id, and what its scheduler said of whose the cards are
TERMINAL = "GPUNB_TERMINAL"  # for `gpunb shell`: the environment's wrapper and shell, as JSON

# Set as Jupyter starts.
LENDER = "GPUNB_LENDER"  # the environment that lends ipykernel to a Python with none
KERNEL = "GPUNB_KERNEL"  # the name of the default kernel
USER_STARTUP = "GPUNB_USER_STARTUP"  # the user's own PYTHONSTARTUP, which ours replaces
BUSY_FILE = "GPUNB_BUSY_FILE"  # the start of the path that a kernel locks while a cell runs
JOB_DEVICES = "GPUNB_JOB_DEVICES"  # the job's own values of those that choose GPUs, as JSON
