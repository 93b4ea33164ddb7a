"""Which GPUs are this job's, and what they are doing. Knows nothing of Jupyter."""
