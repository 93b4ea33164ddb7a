"""Divides keep_variables between notebooks."""

from typing import Dict, List


def divide(max_bytes: int, sizes: Dict[str, List[int]]) -> Dict[str, int]:
    """Each kernel's share, once the largest variables of all are left out so that the rest fit.

    `sizes` has what each of a kernel's variables adds, in the order in which it writes them. One
    that adds little, such as an alias, goes together with the large one before it.
    """
    kept = {kernel: list(each) for kernel, each in sizes.items()}
    total = sum(map(sum, kept.values()))
    while total > max(max_bytes, 0):
        total -= max(kept.values(), key=lambda each: max(each, default=0)).pop()
    spare = max(max_bytes - total, 0) // max(len(kept), 1)
    return {kernel: sum(each) + spare for kernel, each in kept.items()}
