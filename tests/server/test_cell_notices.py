"""What the server writes under a cell in its kernel's place."""

import time
from unittest import mock

from jupyterlab_gpu.server.cell_notices import CellNotices
from tests.cells.kernel import Kernel


def test_a_running_cell_gets_each_different_warning_once():
    kernel, server = Kernel(), mock.MagicMock()
    server.kernel_manager.__contains__.return_value = True
    run = kernel.start("a")
    notices = CellNotices(server, mock.Mock(journal=kernel.journal))

    for text in ("killed", "killed", "interrupted", "killed", "interrupted"):
        notices.warn_cells(time.time(), text)

    assert [entry.content["text"].strip() for entry in run.entries()] == ["killed", "interrupted"]
