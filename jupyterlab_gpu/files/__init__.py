"""Reading, sending and writing a project's files. The same code runs at both ends.

The client sends these modules to the login node with each push or pull, so they import only the
standard library and each other. client/sync/ decides what goes where.
"""
