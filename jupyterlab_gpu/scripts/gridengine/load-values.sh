# shellcheck shell=bash
# Sourced by the launchers. gpunb submits with `-w e`, which checks a request against an empty
# cluster. That cluster has no load values, so it refuses any job that asks for one, such as mem_free.

# replace_validation WORD... -- COMMAND...: leaves in $replaced the command, with the words for `-w e`.
replace_validation() {
    local words=()
    while [[ $1 != -- ]]; do words+=("$1") && shift; done
    shift
    replaced=()
    while (($#)) && [[ "$1 ${2-}" != '-w e' ]]; do replaced+=("$1") && shift; done
    replaced+=("${words[@]}" "${@:3}")
}

# was_refused_for_load_value COMMAND...: -verify lists the whole request, and submits nothing.
was_refused_for_load_value() {
    local names
    grep -q 'no suitable queues' launcher.log || return
    replace_validation -verify -- "$@"
    names=$("${replaced[@]}" 2>&1 | sed -n 's/=[^,]*//g; s/^hard resource_list: *//p')
    [[ $names ]] && qhost -F "$names" | grep -qE '(^|[[:space:]])[gh][lL]:'
}
