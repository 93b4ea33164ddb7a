#!/bin/bash
# qsub.sh COMMAND...
# Runs Grid Engine's qsub for launcher.sh, and again unchecked if the check cannot judge the request.

# shellcheck source=load-values.sh
. "${0%/*}/load-values.sh"

"$@" && exit
status=$?
[[ ! -e stop ]] && was_refused_for_load_value "$@" || exit "$status"
replace_validation -w n -- "$@"
: >launcher.log
exec "${replaced[@]}"
