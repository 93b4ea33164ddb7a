# shellcheck shell=bash disable=SC2154
# Runs the payload's scripts on the login node itself.

# inside STATE_DIR PAYLOAD SHELL CODE: standard input is the wrapper of the environment to run it in.
inside() {
    export GPUNB_PAYLOAD=$1/payload/$2 GPUNB_SESSION_DIR
    local wrapper pattern
    wrapper=$(cat) GPUNB_SESSION_DIR=
    trap 'rm -rf "$GPUNB_SESSION_DIR"' EXIT # also if the caller has gone, and printing ends us
    # Either disk may be full, and doctor must still be able to say so.
    for pattern in "${TMPDIR:-/tmp}/tmp.XXXXXX" "$1/payload/.draft-XXXXXX"; do
        GPUNB_SESSION_DIR=$(mktemp -d "$pattern") || continue
        printf '%s\n' "$wrapper" >"$GPUNB_SESSION_DIR/environment.sh" && break
        rm -rf "$GPUNB_SESSION_DIR"
    done
    [[ -d $GPUNB_SESSION_DIR ]] || return
    # Through a file, which something that --pre leaves running may keep open.
    bash "$GPUNB_SESSION_DIR/environment.sh" "$3" -c "$4" </dev/null >"$GPUNB_SESSION_DIR/answer" 2>&1
    show_files "$GPUNB_SESSION_DIR" 4000000 answer problem warnings
}

are_all_set() { while (($#)); do [[ $1 ]] && shift || return; done; }

# begin_install STATE_DIR PAYLOAD FOLDER STALE_SECONDS SCRIPT ARGUMENT...
# Starts one of the payload's scripts, unless another such is running.
begin_install() {
    local state=$1 folder=$3 stale=$4 script=$5 other age scripts=$1/payload/$2/jupyterlab_gpu/scripts
    export GPUNB_PAYLOAD=$1/payload/$2 GPUNB_SESSION_DIR=$3
    shift 5
    [[ ! -d $folder ]] && unpack "$state/installs" || return
    lock "$state/installs/.lock"
    for other in "$state"/installs/*; do
        cd "$other" 2>/dev/null || continue
        age=$(($(date +%s) - $(changed_at "$other")))
        if ((age >= stale)) || [[ ! -e launcher.exit && $(launcher_state) == dead ]]; then
            cd .. && rm -rf "$other"
        elif [[ ! -e launcher.exit ]]; then # or else its command has yet to read how it ended
            section busy && printf %s "$other"
            rm -rf "$draft"
        fi
    done
    if [[ -d $draft ]] && mv "$draft" "$folder" && cd "$folder"; then
        launch bash "$scripts/launcher.sh" bash environment.sh bash "$scripts/$script" "$@"
    fi
    rmdir "$state/installs/.lock"
}

# abandon_install FOLDER: ends it, unless pip is adding to an environment that works, or it runs on
# another login node.
abandon_install() {
    cd "$1" || return
    if [[ -e adding || $(launcher_state) == elsewhere ]]; then
        section goes_on
    else
        end_launcher "$1" && rm -rf "$1"
    fi
}

# keep_environment FOLDER: marks it as just used, so that nobody clears it away under a new job.
keep_environment() { touch -c "$1" && [[ -e $1/gpunb-complete ]] && section whole; }

# show_environments FOLDER: when each was last used, and whether it is whole.
show_environments() {
    local name
    cd "$1" 2>/dev/null || return 0
    section clock && date +%s
    for name in *-*-*; do
        [[ ! -d $name ]] || { section changed "$name" && changed_at "$name"; }
        [[ ! -e $name/gpunb-complete ]] || section whole "$name"
    done
}

# discard_environments FOLDER WAIT [NAME TIME]...: removes each, unless it has been used since. That
# can take minutes on a shared file system, so it goes out of sight, and the call need not wait.
discard_environments() {
    local waits=$2
    cd "$1" && shift 2 || return
    while (($#)); do
        [[ $(changed_at "$1") != "$2" ]] || mv "$1" ".old-$1-$mark"
        shift 2
    done
    (trap '' HUP && chmod -R u+w .old-*; rm -rf .old-*) </dev/null >/dev/null 2>&1 &
    [[ -z $waits ]] || wait $!
}
