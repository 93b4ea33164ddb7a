#!/bin/bash
# qsub.sh COMMAND...
# Runs PBS's qsub for launcher.sh.
#
# Where a site lets PBS write to the home folder, it appends to the file that -o names. Elsewhere
# it keeps the output on the node, and replaces that file with it when the job has ended. So the
# file is a link to the log, which job.sh removes in the second case. If the job fails before that,
# what it said still reaches the log.

ln -s log pbs.out 2>/dev/null
exec "$@"
