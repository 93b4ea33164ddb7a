"""Chooses the vendor whose GPUs this machine has."""

from typing import Mapping

from .nvidia.vendor import Nvidia
from .vendor import Vendor


def find_vendor(environ: Mapping[str, str]) -> Vendor:
    return Nvidia(environ)
