"""Saves a kernel's variables, and loads them into a kernel of the session's next job.

This runs in the user's kernels. hook.py is the way in, and server/variables/ says when.
"""
