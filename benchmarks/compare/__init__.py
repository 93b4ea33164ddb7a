"""gpunb beside the alternatives. docs/performance.md has the method and the results."""
