"""The payload's cloudpickle, under a name of its own, so the environment's copy is left alone."""

import importlib.util
import os
import sys
from typing import Any

_NAME = "_gpunb_cloudpickle"


def _load() -> Any:
    beside = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    path = os.path.join(beside, "cloudpickle", "cloudpickle.py")
    if not os.path.exists(path):  # a checkout has no payload around it
        path = str(importlib.import_module("cloudpickle.cloudpickle").__file__)
    spec = importlib.util.spec_from_file_location(_NAME, path)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[_NAME] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[_NAME])
    return sys.modules[_NAME]


cloudpickle = _load()
