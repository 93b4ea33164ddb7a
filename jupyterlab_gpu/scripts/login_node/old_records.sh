# shellcheck shell=bash disable=SC2154
# Keeps old records from costing anything, finds them on request, and clears them away.
#
# A record that has been closed for over a day is shelved: its folder gets the sticky bit, which
# changes nothing else about a private folder. A listing then tells it from the rest, and nobody
# need look inside. It stays where it is, for an older gpunb and for later sessions' Jupyter. On a
# file system with no such bit, nothing is shelved, and each folder costs one look.

# is_closed FOLDER. Closing removes the secrets first.
is_closed() { [[ -e $1/closed.json && ! -e $1/token ]]; }

# find_open STATE_DIR: leaves the folders of the records that are not closed in the array $open.
find_open() {
    local folder
    open=()
    for folder in "$1"/sessions/*; do
        [[ -k $folder ]] || is_closed "$folder" || open+=("$folder")
    done
}

# closed_files AGE [TEST...]: the closed.json files under this folder whose age in minutes is as
# find's -mmin says. It passes over the shelved folders that meet the tests.
closed_files() {
    find . -mindepth 1 -maxdepth 2 \( -name '.*' -o -perm -1000 "${@:2}" \) -prune \
        -o -name closed.json -mmin "$1" -print 2>/dev/null
}

# show_closed_lately STATE_DIR MINUTES
show_closed_lately() {
    local file folders=()
    cd "$1/sessions" 2>/dev/null || return 0
    while IFS= read -r file; do folders+=("$PWD/${file%/*}"); done < <(closed_files "-$2")
    show_records "${folders[@]}"
}

# show_latest STATE_DIR PREFIX SKIP COUNT: some of the records whose ids begin so, latest first.
show_latest() {
    local id folders=()
    cd "$1/sessions" 2>/dev/null || return 0
    while ((${#folders[@]} < $3 + $4)) && IFS= read -r id; do
        [[ $id != "$2"* ]] || folders+=("$PWD/$id")
    done < <(QUOTING_STYLE=literal ls -t)
    show_records "${folders[@]:$3}"
    ((${#folders[@]} < $3 + $4)) || section more
}

# Prints when a file last changed.
changed_at() { date -r "$1" +%s 2>/dev/null; }

# show_ages STATE_DIR SHELVE_MINUTES KEEP_MINUTES: when each thing that could be cleared away last
# changed. A record is among them, with its description, once it has been closed for KEEP_MINUTES.
show_ages() {
    # shellcheck disable=SC2034
    local path folders=() record_files=' session.json '
    cd "$1" 2>/dev/null || return 0
    section clock && date +%s
    for path in payload/* {sessions,payload}/.draft-*; do
        [[ ! -e $path ]] || { section changed "$path" && changed_at "$path"; }
    done
    cd sessions 2>/dev/null || return 0
    while IFS= read -r path; do
        section changed "sessions/${path#./}" && changed_at "$path"
        folders+=("$PWD/${path%/*}")
    done < <(closed_files "+$3" -mmin "-$3")
    closed_files "+$2" | while IFS= read -r path; do
        ! is_closed "${path%/*}" || printf '%s\0' "${path%/*}"
    done | xargs -0 chmod +t 2>/dev/null
    show_records "${folders[@]}"
}

# discard STATE_DIR [FOLDER PATH TIME]...: removes each FOLDER, unless its PATH has changed since.
# Half a folder would pass for a damaged one, so it goes out of sight first.
discard() {
    local hidden
    cd "$1" && shift || return
    while (($#)); do
        hidden=${1%/*}/.draft-old-$mark
        [[ $(changed_at "$2") != "$3" ]] || { mv "$1" "$hidden" && rm -rf "$hidden"; }
        shift 3
    done
}
