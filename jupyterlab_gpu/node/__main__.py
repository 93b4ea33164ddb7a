"""The supervisor's entry point. The payload also holds this file at its root, to be runnable."""

import sys

from jupyterlab_gpu.node.supervisor import main

sys.exit(main(sys.argv[1:]))
