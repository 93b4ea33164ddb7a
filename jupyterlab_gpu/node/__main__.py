"""The payload's entry point, which it also holds at its root: the supervisor, or `--gpus`."""

import sys

if sys.argv[1:] == ["--gpus"]:
    import json

    from jupyterlab_gpu.gpu.watch import HUNG_SECONDS, Watch

    watch = Watch()
    print(json.dumps(watch.read(HUNG_SECONDS)))
    watch.close()
else:
    from jupyterlab_gpu.node.supervisor import main

    sys.exit(main(sys.argv[1:]))
