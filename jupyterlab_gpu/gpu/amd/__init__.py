"""AMD's GPUs. `vendor.Amd` is the sampler's way in.

Everything comes from the files of the kernel's amdgpu driver, so ROCm need not be installed. KFD is
that driver's compute half, ROCr the runtime on top of it, and HIP the CUDA-like layer above that.
"""
