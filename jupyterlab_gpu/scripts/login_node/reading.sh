# shellcheck shell=bash disable=SC2154
# Reads the cluster and its sessions.

# section NAME: begins a part of the reply.
section() { printf '\n%s %s\n' "$mark" "$*"; }

has() { type "$@" >/dev/null 2>&1; }

# detect SCHEDULER CODE COMMAND...: if it has all those commands, CODE prints the cluster's name.
detect() {
    has "${@:3}" || return 0
    section scheduler "$1"
    eval "$2"
}

# is_whole PAYLOAD_FOLDER. A site's purge of old files can take some and leave the folder.
is_whole() {
    local file
    [[ -r $1/contents ]] || return
    while read -r file; do [[ -e $1/$file ]] || return; done <"$1/contents"
}

# survey STATE_DIR PAYLOAD VARIABLE...: the variables are those that STATE_DIR was made from.
survey() {
    local state=$1 payload=$2 variable
    shift 2
    for variable; do
        [[ -n ${!variable-} ]] || { section unset && printf %s "$variable"; }
    done
    [[ $state == /* ]] || state=$HOME/$state
    section state_dir && printf %s "$state"
    section home && printf %s "$HOME"
    section user && id -un
    if is_whole "$state/payload/$payload"; then
        touch -c "$state/payload/$payload" 2>/dev/null # so that nobody prunes it under us
        section payload
    fi
    find_open "$state"
    show_records "${open[@]}"
}

# Prints shell that gives another call what the login profile has exported. It may hold secrets.
show_exports() {
    section variables && export -p
    section functions && export -pf
}

# process_start PID: prints when it began, to tell it from a later one with the same number.
process_start() {
    local stat boot
    if [[ -d /proc/self ]]; then
        { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
        read -r boot </proc/sys/kernel/random/boot_id
        # shellcheck disable=SC2086
        set -- ${stat##*) }
        [[ $1 != Z ]] && echo "$boot-${20}"
    else
        TZ=UTC LC_ALL=C ps -o lstart= -p "$1" | tr -d ' '
    fi
}

# Prints alive, dead, or elsewhere (on another login node), and leaves the pid in $pid.
launcher_state() {
    local host start
    if ! { read -r host pid start <launcher; } 2>/dev/null || [[ $pid != [1-9]* || $pid == *[!0-9]* ]]; then
        [[ -e started.json && ! -e launcher.exit ]] && find_launcher && echo alive
    elif [[ -n $start && $(process_start "$pid") == "$start" ]]; then
        echo alive
    elif [[ $host != "$(uname -n)" ]]; then
        echo elsewhere
    else
        echo dead
    fi
}

# For when its file is damaged: finds the launcher by its folder, and leaves its pid in $pid.
find_launcher() {
    local process script
    for process in /proc/[0-9]*; do
        [[ $process/cwd -ef . ]] || continue
        { read -r -d '' _ && read -r -d '' script; } <"$process/cmdline" || continue
        [[ $script == */launcher.sh ]] && pid=${process#/proc/} && return
    done 2>/dev/null
    return 1
}

# show_records FOLDER...: each one's listing and $record_files. Also its $secret_files, if it is
# ready or is a session's later job, whose token is in use before that.
show_records() {
    local folder file text wanted
    section now && date +%s
    for folder; do
        cd "$folder" 2>/dev/null || continue
        section record && printf %s "${folder##*/}"
        section listing && printf '%s ' *
        is_closed . || { section launcher_state && launcher_state; }
        wanted=$record_files
        [[ ! -e ready.json && ${folder##*/} != *.[0-9]* ]] || wanted+=$secret_files
        for file in *; do
            [[ $wanted == *" $file "* ]] || continue
            text=
            { IFS= read -r -d '' -n 1000000 text || :; } <"$file" || continue
            section "$file" && printf %s "$text"
        done
    done
}

# show_jobs FOLDER: a session's first record, and those of its later jobs.
show_jobs() { show_records "$1" "$1".[0-9]*; }

# show_usage FOLDER SAMPLES USAGE: as show_jobs, with the files that say what each has used.
show_usage() {
    local job file
    for job in "$1" "$1".[0-9]*; do
        show_records "$job"
        # In this order, as a job that ends writes the second and then removes the first.
        for file in "$job/$2"/* "$job/$3"; do
            [[ ! -f $file ]] || { section "${file#"$job"/}" && head -c 1000000 "$file" 2>/dev/null; }
        done
    done
}

# show_files FOLDER BYTES FILE...: the end of each.
show_files() {
    local bytes=$2 file
    cd "$1" || return
    shift 2
    for file; do section "$file" && tail -c "$bytes" "$file" 2>/dev/null; done
}

# locate START FOLDER FILE BYTES: the full paths of the last two, and the file's first bytes.
locate() {
    cd "$1" && cd "$2" 2>/dev/null || return
    section folder && printf %s "$PWD"
    [[ -f $3 && -r $3 ]] || return
    section file && if [[ $3 == /* ]]; then printf %s "$3"; else printf %s "$PWD/${3#./}"; fi
    section text && head -c "$4" <"$3"
}

# only_lines PATTERN COMMAND...: its status, and those of its lines that match.
only_lines() {
    "${@:2}" 2>&1 | LC_ALL=C grep -aE -- "$1"
    return "${PIPESTATUS[0]}"
}

# only_records START PATTERN COMMAND...: its status, and those of its records that match PATTERN.
# A record begins at a line that matches START. What comes before the first is kept.
only_records() {
    "${@:3}" 2>&1 | LC_ALL=C awk -v start="$1" -v pattern="$2" '
        function end_record() { if (!begun || record ~ pattern) printf "%s", record; record = "" }
        $0 ~ start { end_record(); begun = 1 }
        { record = record $0 "\n" }
        END { end_record() }'
    return "${PIPESTATUS[0]}"
}

# for_each VALUES COMMAND...: runs it for each of those words, which takes the place of its {}.
# It fails if any of them does.
for_each() {
    local value word command status=0
    for value in $1; do
        command=()
        for word in "${@:2}"; do
            [[ $word != '{}' ]] || word=$value
            command+=("$word")
        done
        "${command[@]}" || status=$?
    done
    return "$status"
}

# unfolded COMMAND...: its output, in which a line that begins with a tab is joined to the one
# before. Its errors follow, so that none of them lands in the middle of a line.
unfolded() {
    local errors status
    { errors=$("$@" 2>&1 >&3); status=$?; printf '\n%s\n' "$errors"; exit "$status"; } 3>&1 |
        LC_ALL=C awk '{ if (!sub(/^\t/, "")) print ""; printf "%s", $0 } END { print "" }'
    return "${PIPESTATUS[0]}"
}

# ask COMMAND...: its output and its status.
ask() {
    local status
    section answer
    "$@" </dev/null 2>&1
    status=$?
    section status && printf %s "$status"
}
