"""The test cluster, for a benchmark. Run those as root, after `scripts/cluster up`."""

import contextlib

from tests.cluster.rig import Rig


@contextlib.contextmanager
def fresh_rig():
    rig = Rig()
    rig.reset()
    try:
        yield rig
    finally:
        rig.reset()
