import functools

import pytest

from tests.cluster.rig import SOFTWARE

RELEASE = SOFTWARE / "gpunb_0b751c8"


@pytest.fixture
def released(rig):
    """Starts the last release of gpunb, as `rig.start` starts the checkout's."""
    if not (RELEASE / ".complete").exists():
        pytest.fail(
            "Commit 0b751c8 was not installed, because this clone lacks it. "
            "If the clone is shallow, run: git fetch --unshallow"
        )
    return functools.partial(rig.start, env=[f"PATH={RELEASE}/bin:/usr/bin:/bin"])
