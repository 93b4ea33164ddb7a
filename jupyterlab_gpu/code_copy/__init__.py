"""The copy of a project in which a batch job runs, so that later edits do not reach it.

It is made on the login node as the job is submitted, and completed on the node as the job starts.
What the job writes in it is returned to the project's folder. docs/batch.md has the rules.
"""
