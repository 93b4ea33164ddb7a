# shellcheck shell=bash disable=SC2154
# Waits for a session's folder or its logs to change.

# await_change FOLDER LISTING SECONDS PAUSE
# A session's files never change, so its listing is its version. Listing is also what makes NFS
# show a file that a node has just written.
await_change() {
    local deadline=$((SECONDS + $3)) listing
    while cd "$1" 2>/dev/null && ((SECONDS < deadline)); do
        printf -v listing '%s ' *
        [[ $listing == "$2" ]] || break
        printf ' ' || exit # the client has gone
        sleep "$4"
    done
    show_records "$1"
}

# show_growth FOLDER LISTING SECONDS BYTES [FILE OFFSET]...: the record, and then what each file
# has gained, as soon as there is any change. An offset of -1 is up to 16 MB from the end.
show_growth() {
    local folder=$1 old=$2 deadline=$((SECONDS + $3)) most=$4 listing size start
    shift 4
    while cd "$folder" 2>/dev/null && ((SECONDS < deadline)) && ! has_grown "$@"; do
        printf -v listing '%s ' *
        [[ $listing == "$old" ]] || break
        printf ' ' || exit # the client has gone
        sleep 0.3
    done
    show_records "$folder"
    while (($#)); do
        size=$(size_of "$folder/$1")
        start=$(($2 >= 0 && $2 <= size ? $2 : size > 16000000 ? size - 16000000 : 0))
        section from "$start" "$1"
        tail -c "+$((start + 1))" "$folder/$1" 2>/dev/null | head -c "$most"
        shift 2
    done
}

size_of() { if [[ -f $1 ]]; then wc -c <"$1"; else echo 0; fi; }

has_grown() {
    while (($#)); do
        (($(size_of "$1") == $2)) || return 0
        shift 2
    done
    return 1
}
