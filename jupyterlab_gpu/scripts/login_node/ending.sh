# shellcheck shell=bash disable=SC2154
# Ends sessions, and closes their records.

# request_stop FOLDER WHY: writes the stop file. A full disk may still take an empty file.
request_stop() {
    if cd "$1" && [[ ! -e stop ]]; then
        { printf %s "$2" >.stop && mv -f .stop stop; } || : >stop
    fi
    show_records "$1"
}

# end_launcher FOLDER. Some submit commands ignore TERM while they wait, so KILL follows.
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

wake_launcher() {
    local pid
    [[ $(launcher_state) == alive ]] && launcher_state >/dev/null && kill -CONT -- "-$pid"
}

# close_records STATE_DIR [ID JSON]...: removes each one's secrets, and writes its closed.json.
close_records() {
    local sessions=$1/sessions
    shift
    while (($#)); do
        if cd "$sessions/$1" 2>/dev/null; then
            [[ ! -e token && ! -e key.pem ]] || rm -f token key.pem
            # A launcher that has been stopped would outlast its job for good.
            [[ -e launcher.exit ]] || wake_launcher
            [[ -e closed.json ]] || { printf %s "$2" >".$mark" && mv -f ".$mark" closed.json; }
            [[ ! -e .$mark ]] || rm -f ".$mark"
        fi
        shift 2
    done
}

# try_writing FOLDER: reports a full disk, or any other reason why it cannot be written.
try_writing() {
    local error
    error=$(LC_ALL=C dd if=/dev/urandom of="$1/.$mark" bs=4096 count=4 2>&1) ||
        { section unwritable && printf %s "${error%%$'\n'*}"; }
    rm -f "$1/.$mark"
}
