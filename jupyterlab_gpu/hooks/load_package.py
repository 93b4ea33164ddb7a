"""Makes the payload's package importable in the user's Jupyter or kernel.

Putting the payload on sys.path would also displace the environment's own pynvml.
"""

import importlib.util
import os
import sys

_path = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "__init__.py")
_spec = importlib.util.spec_from_file_location("jupyterlab_gpu", _path)
if _spec and _spec.loader and _spec.name not in sys.modules:
    sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[_spec.name])
