# shellcheck shell=bash
# Sourced by `cluster`: gives a node cgroups (v1) of its own. They are below the caller's, so the
# caller's limits still hold. $STATE/cgroups/NODE/CONTROLLER is a link to each.

CONTROLLERS=(memory devices freezer cpuset cpuacct)

own_cgroup() {
    local path
    path=$(sed -nE "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
    [[ -n $path && -w /sys/fs/cgroup/$1$path/cgroup.procs ]] && echo "/sys/fs/cgroup/$1$path"
}

# make_cgroups NODE...: makes none, if this machine lacks a controller.
make_cgroups() {
    local node controller folder
    for controller in "${CONTROLLERS[@]}"; do own_cgroup "$controller" >/dev/null || return 0; done
    for node; do
        mkdir -p "$STATE/cgroups/$node"
        for controller in "${CONTROLLERS[@]}"; do
            folder=$(own_cgroup "$controller")/$NET-$node-$$
            mkdir "$folder"
            ln -s "$folder" "$STATE/cgroups/$node/$controller"
        done
        folder=$(readlink "$STATE/cgroups/$node/cpuset")
        cat "$folder/../cpuset.cpus" >"$folder/cpuset.cpus"
        cat "$folder/../cpuset.mems" >"$folder/cpuset.mems"
    done
}

has_cgroups() { [[ -d $STATE/cgroups/$1 ]]; }

# While a machine boots: its /sys/fs/cgroup holds its own cgroups, or nothing.
show_cgroups() {
    local controller
    mkdir /run/cgroups
    for controller in "${CONTROLLERS[@]}"; do
        has_cgroups "$1" || break
        mount --mkdir --bind "$STATE/cgroups/$1/$controller" "/run/cgroups/$controller"
    done
    mount --rbind /run/cgroups /sys/fs/cgroup
}

# in_cgroups NODE CMD...: like `on`. To the command, the node's cgroups are the root.
in_cgroups() {
    # shellcheck disable=SC2016
    on "$1" sh -ec 'for each in /sys/fs/cgroup/*/cgroup.procs; do [ ! -e "$each" ] || echo $$ >"$each"; done
        exec unshare --cgroup "$@"' sh "${@:2}"
}

# Not even SIGKILL ends a suspended job while it is frozen.
thaw_cgroups() {
    local folder
    for folder in "$STATE"/cgroups/*/freezer/; do
        # shellcheck disable=SC2016
        [[ ! -d $folder ]] || find "$folder" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \; || :
    done
}

remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }

remove_cgroups() {
    local link
    for link in "$STATE"/cgroups/*/*; do
        [[ ! -L $link ]] || wait_for 20 "$link to empty" remove_cgroup "$(readlink "$link")"
    done
}
