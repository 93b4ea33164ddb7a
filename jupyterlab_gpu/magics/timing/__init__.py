"""What %gputime measures, and how it reports it. docs/timing.md gives the method.

The user's code runs in a loop that `user_code.timing_loop` builds, so that a call costs no more
than a turn of it. The modules here drive that loop as generators of `runs.Runs`.
"""
