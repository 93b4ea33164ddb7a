"""The payload's entry point: runs the supervisor or, with `--gpus`, prints this machine's GPUs.

With `--copies`, it makes or settles the copies of a project in which batch jobs run.

The payload has a copy of this file at its root, so that Python can run the folder.
"""

import sys

if sys.argv[1:] == ["--gpus"]:
    import json

    from jupyterlab_gpu.gpu.reader import HUNG_SECONDS, GpuReader

    reader = GpuReader()
    print(json.dumps(reader.read(HUNG_SECONDS)))
    reader.close()
elif sys.argv[1:] == ["--copies"]:
    from jupyterlab_gpu.code_copy import login_node

    login_node.main()
else:
    from jupyterlab_gpu.node.main import main

    sys.exit(main(sys.argv[1:]))
