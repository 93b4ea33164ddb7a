# shellcheck shell=bash disable=SC2154
# Reads the cluster and its sessions.

section() { printf '\n%s %s\n' "$mark" "$*"; }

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
    section home && printf %s "$HOME"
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
                token | key.pem) [[ -e ready.json ]] || continue ;;
                *) continue ;;
            esac
            text=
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

# locate START FOLDER FILE BYTES: the full paths of the last two, and the file's first bytes.
locate() {
    cd "$1" && cd "$2" 2>/dev/null || return
    section folder && printf %s "$PWD"
    [[ -f $3 && -r $3 ]] || return
    section file && if [[ $3 == /* ]]; then printf %s "$3"; else printf %s "$PWD/${3#./}"; fi
    section text && head -c "$4" <"$3"
}

ask() {
    local status
    section answer
    "$@" </dev/null 2>&1
    status=$?
    section status && printf %s "$status"
}
