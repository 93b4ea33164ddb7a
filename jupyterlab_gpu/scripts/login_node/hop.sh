# shellcheck shell=bash disable=SC2154
# Reaches a compute node by the login node's own ssh.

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
