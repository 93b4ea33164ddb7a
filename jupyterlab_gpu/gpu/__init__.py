"""Finds which GPUs are this job's, and what they are doing. Knows nothing of Jupyter.

Callers use `reader.GpuReader`, which gets each report from a child process, `sampler`. The sampler
reaches the driver through `vendor.Vendor`, which `nvidia/` and `amd/` implement.
"""
