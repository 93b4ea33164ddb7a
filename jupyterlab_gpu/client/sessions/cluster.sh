# shellcheck shell=bash disable=SC2154
# What the client does on the login node; cluster.py sends this file and one call. Keep to bash 3.2
# (macOS) and to tools that every Unix has. $mark frames the reply, because start-up files print.
# A call is sent again after a lost connection, so running one twice must do no harm.

section() { printf '\n%s %s\n' "$mark" "$*"; }

# ---------------------------------------------------------------- looking

# Clusters can share a home folder, so a session records which one it is on.
slurm_name() {
    local file keys='^(ClusterName|SlurmctldHost|ControlMachine)'
    for file in "${SLURM_CONF-}" /etc/slurm{,-llnl}/slurm.conf /run/slurm/conf/slurm.conf; do
        grep -iE "$keys" "$file" 2>/dev/null && return
    done
    scontrol show config 2>/dev/null | grep -E "$keys"
}

gridengine_name() {
    local root=${SGE_ROOT:-/var/lib/gridengine}
    cat "$root/${SGE_CELL:-default}/common/act_qmaster" 2>/dev/null
}

has() { type "$@" >/dev/null 2>&1; }

# A purge of old files takes some of a payload's and leaves its folders.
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
    section user && id -un
    section none && uname -n
    if has sbatch squeue; then section slurm && slurm_name; fi
    if has qsub qconf; then section gridengine && gridengine_name; fi
    if has qsub || has bsub; then section other_scheduler; fi
    if is_whole "$state/payload/$payload"; then
        touch -c "$state/payload/$payload" 2>/dev/null # so that nobody prunes it under us
        section payload
    fi
    show_records "$state"/sessions/*
}

# With the pid, this tells a process from a later one that was given the same number.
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
    { read -r host pid start <launcher; } 2>/dev/null || return
    if [[ -n $start && $(process_start "$pid") == "$start" ]]; then
        echo alive
    elif [[ $host != "$(uname -n)" ]]; then
        echo elsewhere
    else
        echo dead
    fi
}

show_records() {
    local folder file text
    section now && date +%s
    for folder; do
        cd "$folder" 2>/dev/null || continue
        section record && printf %s "${folder##*/}"
        section listing && printf '%s ' *
        [[ -e closed.json ]] || { section launcher_state && launcher_state; }
        for file in *; do
            case $file in *.json | launcher* | stop | problem | warnings) ;;
                *) continue ;;
            esac
            IFS= read -r -d '' -n 1000000 text <"$file"
            section "$file" && printf %s "$text"
        done
    done
}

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

# show_files FOLDER BYTES FILE...: the end of each.
show_files() {
    local bytes=$2 file
    cd "$1" || return
    shift 2
    for file; do section "$file" && tail -c "$bytes" "$file" 2>/dev/null; done
}

# show_growth FOLDER LISTING SECONDS [FILE OFFSET]...: the record, and then what each file has
# gained, as soon as there is any change. An offset of -1 is up to 16 MB from the end.
show_growth() {
    local folder=$1 old=$2 deadline=$((SECONDS + $3)) listing size start
    shift 3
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
        tail -c "+$((start + 1))" "$folder/$1" 2>/dev/null | head -c 4000000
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

# locate START FOLDER FILE BYTES: the full paths of the last two, and the file's first bytes.
locate() {
    cd "$1" && cd "$2" 2>/dev/null || return
    section folder && printf %s "$PWD"
    [[ -f $3 && -r $3 ]] || return
    section file && if [[ $3 == /* ]]; then printf %s "$3"; else printf %s "$PWD/${3#./}"; fi
    section text && head -c "$4" <"$3"
}

# inside STATE_DIR PAYLOAD CODE: standard input is the wrapper of the environment to run it in.
inside() {
    export GPUNB_PAYLOAD=$1/payload/$2 GPUNB_SESSION_DIR
    GPUNB_SESSION_DIR=$(mktemp -d) && cat >"$GPUNB_SESSION_DIR/environment.sh" || return
    # Through a file, which something that --pre leaves running may keep open.
    bash "$GPUNB_SESSION_DIR/environment.sh" /bin/sh -c "$3" </dev/null >"$GPUNB_SESSION_DIR/answer" 2>&1
    show_files "$GPUNB_SESSION_DIR" 4000000 answer problem warnings
    rm -rf "$GPUNB_SESSION_DIR"
}

ask() {
    local status
    section answer
    "$@" </dev/null 2>&1
    status=$?
    section status && printf %s "$status"
}

# ---------------------------------------------------------------- starting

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

# Held for milliseconds, so one that outlasts the wait was left by a killed process.
lock() {
    local deadline=$((SECONDS + 10))
    until mkdir "$1" 2>/dev/null || ((SECONDS > deadline)); do sleep 0.05; done
}

# create STATE_DIR ID TWIN_MARK KNOWN_IDS COMMAND...
# Gives way if the id is taken, or an equal session has appeared since the client last looked.
create() {
    local sessions=$1/sessions id=$2 twin_mark=$3 known=$4 twin raced=
    shift 4
    unpack "$sessions" || return
    lock "$sessions/.lock"
    if [[ -d $sessions/$id && $(<"$draft/session.json") == "$(<"$sessions/$id/session.json")" ]]; then
        rmdir "$sessions/.lock" # this very call has been here before
        rm -rf "$draft"
        show_records "$sessions/$id"
        return
    fi
    for twin in "$sessions"/*/"$twin_mark"; do
        [[ -f $twin ]] || continue
        twin=${twin%/*}
        [[ " $known " == *" ${twin##*/} "* ]] || raced=yes
    done
    [[ -z $raced && ! -e $sessions/$id ]] && mv "$draft" "$sessions/$id" || raced=yes
    rmdir "$sessions/.lock"
    if [[ $raced ]]; then
        rm -rf "$draft"
        section raced
    else
        cd "$sessions/$id" && launch "$@"
        show_records "$sessions/$id"
    fi
}

# srun and qrsh end their job on a hang-up even under nohup; a session of their own protects them.
launch() {
    if has setsid; then set -- setsid "$@"; else set -m; fi
    "$@" </dev/null >>launcher.log 2>&1 &
    echo "$(uname -n) $! $(process_start $!)" >.launcher && mv -f .launcher launcher
}

are_all_set() { while (($#)); do [[ $1 ]] && shift || return; done; }

# begin_install STATE_DIR PAYLOAD FOLDER PREFIX PACKAGE...
# With no PREFIX, it is the one that sessions use now, or else the usual one.
begin_install() {
    local state=$1 folder=$3 prefix=$4 other node=$1/payload/$2/jupyterlab_gpu/node
    export GPUNB_PAYLOAD=$1/payload/$2 GPUNB_SESSION_DIR=$3
    shift 4
    [[ ! -d $folder ]] && unpack "$state/installs" || return
    [[ $prefix ]] || prefix=$(cd -P "$state/jupyter" 2>/dev/null && pwd) || prefix=$state/environment
    [[ $prefix == /* ]] || prefix=$HOME/$prefix
    lock "$state/installs/.lock"
    for other in "$state"/installs/*; do
        cd "$other" 2>/dev/null || continue
        if [[ -e launcher.exit || $(launcher_state) == dead ]] || is_older 1 "$other"; then
            cd .. && rm -rf "$other"
        else
            section busy && printf %s "$other"
            rm -rf "$draft"
        fi
    done
    if [[ -d $draft ]] && mv "$draft" "$folder" && cd "$folder"; then
        launch bash "$node/launcher.sh" bash environment.sh bash "$node/install.sh" "$prefix" "$@"
    fi
    rmdir "$state/installs/.lock"
}

abandon_install() {
    if [[ -e $1/adding ]]; then section adding; else end_launcher "$1" && rm -rf "$1"; fi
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

# ---------------------------------------------------------------- ending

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
