# shellcheck shell=bash disable=SC2154
# Follows a running session, and makes a way to it.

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

# hop NODE PORT: a private socket that leads to that port of the node's loopback.
# ssh stays for as long as any stream uses it. With a host key that has changed, it will not forward.
hop() {
    local folder line said=""
    local options=(BatchMode=yes ConnectTimeout=5 ControlPath=none ForwardAgent=no
        ExitOnForwardFailure=yes StrictHostKeyChecking=no)
    folder=$(mktemp -d /tmp/gpunb-hop-XXXXXX) || return
    while read -r line; do
        [[ $line != *"$mark" ]] || { section socket && printf %s "$folder/gateway" && return; }
        said+=$line$'\n'
    done < <(
        exec </dev/null 2>&1
        ssh -T "${options[@]/#/-o}" -L "$folder/gateway:127.0.0.1:$2" -- "$1" "echo $mark; sleep 8"
        rm -rf "$folder"
    )
    section said && printf %s "$said"
}
