"""The supervisor, which is the job's main process, and what it runs on the compute node."""
