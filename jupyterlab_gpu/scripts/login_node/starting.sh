# shellcheck shell=bash disable=SC2154
# Uploads the payload, and launches a session.

# unpack PARENT: standard input into a new folder inside PARENT, whose path is left in $draft.
unpack() {
    local error
    draft=$1/.draft-$mark
    error=$(
        exec 2>&1
        umask 077
        # shellcheck disable=SC2174
        mkdir -p -m 700 "$1" "$draft" || exit # a default ACL overrides the umask, but not -m
        # shellcheck disable=SC2012
        if [[ ! -O $1 || $(ls -ldL "$1") != d???--[-S]---* ]]; then
            echo "$1 is open to other users: $(ls -ldL "$1")"
            exit 1
        fi
        LC_ALL=C tar -xzmof - -C "$draft"
    ) && return
    rm -rf "$draft"
    section unwritable && printf %s "$error"
    return 1
}

# install_payload STATE_DIR PAYLOAD
install_payload() {
    unpack "$1/payload" || return
    mv "$draft" "$1/payload/$2"
    # Where mv put it if the folder was there: another client's, or one with files missing.
    draft=$1/payload/$2/${draft##*/}
    [[ ! -d $draft ]] || cp -Rn "$draft/." "$1/payload/$2"
    rm -rf "$draft"
}

# lock PATH. It is held for milliseconds, so one that outlasts the wait was left by a killed process.
lock() {
    local deadline=$((SECONDS + 10))
    until mkdir "$1" 2>/dev/null || ((SECONDS > deadline)); do sleep 0.05; done
}

# create STATE_DIR ID TWIN_MARK KNOWN_IDS COMMAND...
# Makes a session's folder from standard input, and launches the command there, if there is one.
# Gives way if the id is taken, or an equal session has appeared since the client last looked.
create() {
    local state=$1 sessions=$1/sessions id=$2 twin_mark=$3 known=$4 twin open=() raced=
    shift 4
    unpack "$sessions" || return
    lock "$sessions/.lock"
    if [[ -d $sessions/$id && $(<"$draft/session.json") == "$(<"$sessions/$id/session.json")" ]]; then
        rmdir "$sessions/.lock" # this very call has been here before
        rm -rf "$draft"
        show_records "$sessions/$id"
        return
    fi
    [[ $twin_mark == none ]] || find_open "$state"
    for twin in "${open[@]}"; do
        [[ ! -f $twin/$twin_mark || " $known " == *" ${twin##*/} "* ]] || raced=yes
    done
    [[ -z $raced && ! -e $sessions/$id ]] && mv "$draft" "$sessions/$id" || raced=yes
    rmdir "$sessions/.lock"
    if [[ $raced ]]; then
        rm -rf "$draft"
        section raced
    else
        launch_in "$sessions/$id" "$@"
    fi
}

# launch_in FOLDER COMMAND...: unless that has been done, or there is no command.
launch_in() {
    if (($# > 1)) && cd "$1" && [[ ! -e launcher ]]; then launch "${@:2}"; fi
    show_records "$1"
}

# leave_file NAME TEXT FOLDER...: writes it in each of those folders that exists.
leave_file() {
    local folder
    for folder in "${@:3}"; do
        { printf %s "$2" >"$folder/.$mark" && mv -f "$folder/.$mark" "$folder/$1"; } 2>/dev/null ||
            rm -f "$folder/.$mark"
    done
}

# launch COMMAND...: starts it in a process session of its own. Some submit commands end their job
# on a hang-up even under nohup.
launch() {
    if has setsid; then set -- setsid "$@"; else set -m; fi
    "$@" </dev/null >>launcher.log 2>&1 &
    echo "$(uname -n) $! $(process_start $!)" >.launcher && mv -f .launcher launcher
}
