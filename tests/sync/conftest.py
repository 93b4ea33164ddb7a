import pytest

from tests.client.conftest import home  # noqa: F401
from tests.sync.folders import Folders


@pytest.fixture
def folders(tmp_path, home):  # noqa: F811
    return Folders(tmp_path)
