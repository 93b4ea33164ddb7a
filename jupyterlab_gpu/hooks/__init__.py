"""Scripts that the user's own Jupyter and kernels run, by their paths.

They run in whatever Python the user's environment has, so most must parse on 2.7, and none can
import this package.
"""
