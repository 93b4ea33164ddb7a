#!/bin/bash
# qrsh.sh qrsh -now y ARGUMENT...
# Runs Grid Engine's qrsh for launcher.sh: asks to start at once, and failing that waits for a slot.
#
# `-now y` starts at once, or gives up after some seconds. `-now n` waits its turn, but first for
# the scheduler's next pass, and only batch queues take it. On an interactive-only queue, waiting
# means asking again and again.

trap : TERM # qrsh ignores TERM while it waits, and the launcher must last as long as it does
shift 3
# shellcheck source=load-values.sh
. "${0%/*}/load-values.sh"

is_wanted() { [[ ! -e stop && ! -e closed.json && ! -e started.json ]]; }

# attempt y|n ARGUMENT...
attempt() {
    : >launcher.log
    qrsh -now "$@"
    status=$?
}

# exit_unless_refused WORDS
exit_unless_refused() { is_wanted && grep -qE "$1" launcher.log || exit "$status"; }

# A job that waits for another cannot start at once.
if [[ " $* " == *" -hold_jid "* ]]; then now=n; else now=y && : >immediate; fi
attempt "$now" "$@"
if is_wanted && was_refused_for_load_value qrsh "$@"; then
    replace_validation -w n -- "$@"
    set -- "${replaced[@]}"
    attempt "$now" "$@"
fi
rm -f immediate
exit_unless_refused 'could not be scheduled|no suitable queues'
attempt n "$@"
exit_unless_refused 'no suitable queues'
while is_wanted; do
    attempt y "$@"
    exit_unless_refused 'could not be scheduled'
    sleep 10
done
exit "$status"
