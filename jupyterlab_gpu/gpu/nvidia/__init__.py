"""NVIDIA's GPUs. `vendor.Nvidia` is the sampler's way in.

Two of the driver's libraries are used: libcuda says which GPUs the user's code sees, and NVML
gives their readings. Keep this file free of imports: kernels use this package, and must not
load pynvml.
"""
