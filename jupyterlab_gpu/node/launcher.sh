#!/bin/bash
# launcher.sh COMMAND...
# Runs the scheduler's submit command in the session's folder, detached from any SSH connection.
# sbatch and qsub return at once. srun, qrsh and a plain server's job stay until the job ends.

trap : TERM # outlive the command, to record how it ended

wanted() { [[ ! -e stop && ! -e closed.json && ! -e started.json ]]; }

# attempt y|n ARGUMENT...
attempt() {
    : >launcher.log
    qrsh -now "$@"
    status=$?
}

# refused WORDS
refused() { wanted && grep -qE "$1" launcher.log; }

# `-now y` starts at once, or gives up after some seconds. `-now n` waits its turn, but first for
# the scheduler's next pass, and only batch queues take it. On an interactive-only queue, waiting
# means asking again and again.
by_qrsh() {
    : >immediate
    attempt y "$@"
    rm -f immediate
    refused 'could not be scheduled|no suitable queues' || return
    attempt n "$@"
    refused 'no suitable queues' || return
    while wanted; do
        attempt y "$@"
        refused 'could not be scheduled' || return
        sleep 10
    done
}

if [[ $1 == qrsh ]]; then
    by_qrsh "${@:4}" # after its own `-now y`
else
    "$@"
    status=$?
fi

echo "$status" >.launcher.exit
mv -f .launcher.exit launcher.exit
