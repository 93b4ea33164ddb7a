"""A session's record: the folder on the cluster that says what it is and how far it has come.

The client, the supervisor and the Jupyter server all use it through this package.
docs/architecture.md describes the format.
"""
