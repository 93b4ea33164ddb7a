"""The payload's entry point, which it also holds at its root: the supervisor, or `--gpus`."""

import sys

if sys.argv[1:] == ["--gpus"]:
    import json

    from jupyterlab_gpu.gpu.reader import HUNG_SECONDS, GpuReader

    reader = GpuReader()
    print(json.dumps(reader.read(HUNG_SECONDS)))
    reader.close()
else:
    from jupyterlab_gpu.node.supervisor import main

    sys.exit(main(sys.argv[1:]))
