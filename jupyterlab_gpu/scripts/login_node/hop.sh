# shellcheck shell=bash disable=SC2154
# Reaches a compute node by the login node's own ssh.

# hop NODE PORT: a private socket that leads to that port of the node's loopback.
# ssh stays for as long as any stream uses it. With a host key that has changed, it will not forward.
hop() {
    local parent folder line said=""
    local options=(BatchMode=yes ConnectTimeout=5 ControlPath=none ForwardAgent=no
        ExitOnForwardFailure=yes StrictHostKeyChecking=no)
    for parent in /tmp /var/tmp /dev/shm; do # other users can fill any of them
        folder=$(mktemp -d "$parent/gpunb-hop-XXXXXX" 2>&1) && break
    done || { section said && printf %s "$folder" && return; }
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
