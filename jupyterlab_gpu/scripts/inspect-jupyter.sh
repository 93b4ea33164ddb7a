#!/bin/sh
# For doctor, inside the user's environment: the server that a session would choose. A container
# may have no bash, so this is not part of inspect-site.sh.

# shellcheck source=find-jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"

choose_server || fail_for_no_jupyter
add_own_kernel "$GPUNB_SESSION_DIR" >/dev/null
version=$(lab_version "$server")
[ -n "$version" ] || classic=$("$server" --version 2>/dev/null </dev/null | tail -n 1)
printf '\ngpunb-row\t%s\t%s\t%s\n' "$server" "$version" "${classic-}"
