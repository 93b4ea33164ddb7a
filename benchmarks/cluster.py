"""The test cluster, for a benchmark. Run those as root, after `scripts/cluster up`."""

import contextlib
import statistics

from tests.cluster.rig import Rig


@contextlib.contextmanager
def fresh_rig():
    rig = Rig()
    rig.reset()
    try:
        yield rig
    finally:
        rig.reset()


def spread(values, unit="s", digits=2):
    """The median, then the least and the most."""
    median, least, most = (f"{f(values):.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} {unit} ({least} to {most})"
