# shellcheck shell=bash disable=SC2154
# Ends sessions, and clears them away.

# request_stop FOLDER WHY. A full disk may still take an empty file.
request_stop() {
    if cd "$1" && [[ ! -e stop ]]; then
        { printf %s "$2" >.stop && mv -f .stop stop; } || : >stop
    fi
    show_records "$1"
}

# qrsh ignores TERM while it waits.
end_launcher() {
    local deadline=$((SECONDS + 3)) pid
    cd "$1" && [[ $(launcher_state) == alive ]] || return 0
    launcher_state >/dev/null
    kill -TERM -- "-$pid"
    while [[ $(launcher_state) == alive ]]; do
        ((SECONDS < deadline)) || kill -KILL -- "-$pid" || return
        ((SECONDS < deadline + 10)) || return
        sleep 0.05
    done
}

# close_record FOLDER JSON
close_record() {
    cd "$1" || return
    rm -f token key.pem
    [[ -e closed.json ]] || { printf %s "$2" >".$mark" && mv -f ".$mark" closed.json; }
    rm -f ".$mark"
}

# is_older DAYS PATH
is_older() { [[ $(find "$2" -prune -mtime "+$(($1 - 1))" 2>/dev/null) ]]; }

# Half a folder would pass for a damaged one, so it goes out of sight first.
discard() { mv "$1" "${1%/*}/.draft-old-$mark" && rm -rf "${1%/*}/.draft-old-$mark"; }

# prune STATE_DIR PAYLOAD
# A record that is not closed may be running on another cluster, and keeps its payload.
prune() {
    local path in_use=$2
    for path in "$1"/sessions/*/session.json; do
        if [[ ! -e ${path%/*}/closed.json ]]; then
            [[ ! -e $path ]] || in_use+=$(cat "$path") || return
        elif is_older 14 "${path%/*}/closed.json" && grep -q '"format": 1,' "$path"; then
            discard "${path%/*}"
        fi
    done
    for path in "$1"/payload/*; do
        if [[ ${path##*/} =~ ^[0-9a-f]{16}$ && $in_use != *"${path##*/}"* ]]; then
            ! is_older 7 "$path" || discard "$path"
        fi
    done
    for path in "$1"/{sessions,payload}/.draft-*; do
        [[ ! -e $path ]] || ! is_older 1 "$path" || rm -rf "$path"
    done
}

# try_writing FOLDER
try_writing() {
    local error
    error=$(LC_ALL=C dd if=/dev/urandom of="$1/.$mark" bs=4096 count=4 2>&1) ||
        { section unwritable && printf %s "${error%%$'\n'*}"; }
    rm -f "$1/.$mark"
}
