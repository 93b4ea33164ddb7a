#!/bin/bash
# launcher.sh COMMAND...
# Runs the scheduler's submit command in the session's folder, detached from any SSH connection.
# sbatch and qsub return at once. srun, qrsh and a plain server's job stay until the job ends.

trap : TERM # outlive the command, to record how it ended

wanted() { [[ ! -e stop && ! -e closed.json && ! -e started.json ]]; }

"$@"
status=$?

# `qrsh -now n` waits its turn, but only batch queues take it. On an interactive-only queue,
# waiting means asking again and again.
if [[ $1 == qrsh && $3 == n ]] && wanted && grep -q 'no suitable queues' launcher.log; then
    shift 3
    while wanted; do
        : >launcher.log
        qrsh -now y "$@"
        status=$?
        grep -q 'could not be scheduled' launcher.log || break
        sleep 10
    done
fi

echo "$status" >.launcher.exit
mv -f .launcher.exit launcher.exit
