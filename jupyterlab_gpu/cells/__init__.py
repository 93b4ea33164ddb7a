"""The record of cells' code and output, which the server writes and the client reads.

It knows nothing of Jupyter beyond the shape of its messages. docs/output.md has the format.
"""
