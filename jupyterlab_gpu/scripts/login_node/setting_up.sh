# shellcheck shell=bash disable=SC2154
# Runs the payload's scripts on the login node itself.

# inside STATE_DIR PAYLOAD SHELL CODE: standard input is the wrapper of the environment to run it in.
inside() {
    export GPUNB_PAYLOAD=$1/payload/$2 GPUNB_SESSION_DIR
    local wrapper pattern
    wrapper=$(cat)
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
    rm -rf "$GPUNB_SESSION_DIR"
}

are_all_set() { while (($#)); do [[ $1 ]] && shift || return; done; }

# begin_install STATE_DIR PAYLOAD FOLDER PREFIX STALE_SECONDS PACKAGE...
# With no PREFIX, it is the one that sessions use now, or else the usual one.
begin_install() {
    local state=$1 folder=$3 prefix=$4 stale=$5 other scripts=$1/payload/$2/jupyterlab_gpu/scripts
    export GPUNB_PAYLOAD=$1/payload/$2 GPUNB_SESSION_DIR=$3
    shift 5
    [[ ! -d $folder ]] && unpack "$state/installs" || return
    [[ $prefix ]] || prefix=$(cd -P "$state/jupyter" 2>/dev/null && pwd) || prefix=$state/environment
    [[ $prefix == /* ]] || prefix=$HOME/$prefix
    lock "$state/installs/.lock"
    for other in "$state"/installs/*; do
        cd "$other" 2>/dev/null || continue
        if [[ -e launcher.exit || $(launcher_state) == dead ]] ||
            (($(date +%s) - $(changed_at "$other") >= stale)); then
            cd .. && rm -rf "$other"
        else
            section busy && printf %s "$other"
            rm -rf "$draft"
        fi
    done
    if [[ -d $draft ]] && mv "$draft" "$folder" && cd "$folder"; then
        launch bash "$scripts/launcher.sh" bash environment.sh bash "$scripts/install.sh" "$prefix" "$@"
    fi
    rmdir "$state/installs/.lock"
}

# abandon_install FOLDER: ends it, unless pip is adding to an environment that works.
abandon_install() {
    if [[ -e $1/adding ]]; then section adding; else end_launcher "$1" && rm -rf "$1"; fi
}
