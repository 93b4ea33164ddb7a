"""Getting a site ready, with no job: what it has, what is amiss, and a Jupyter for it."""
