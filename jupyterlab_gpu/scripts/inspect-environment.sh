#!/bin/bash
# inspect-environment.sh DIGEST
# In the project's folder, and inside its modules and conda: prints the name that its environment has
# here, whether that is whole, and whether a session in it would find a Jupyter server.

# shellcheck source=find-jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"

sum() { cksum | { read -r number _ && printf %08x "$number"; }; }

# The system is part of it, because machines of several kinds can share a home folder.
beneath() {
    local python
    uname -sm
    getconf GNU_LIBC_VERSION
    printf '%s\n' "${LOADEDMODULES-}" "${CONDA_PREFIX-}" "${VIRTUAL_ENV-}"
    for python in python3 python; do type -P "$python" && "$python" -V; done
}

name=$1-$(pwd -P | sum)-$(beneath 2>/dev/null | sum)
private=$GPUNB_PAYLOAD/../../environments/$name
touch -c "$private" # so that nobody clears it away under us
[[ -e $private/gpunb-complete && -x $private/bin/python ]] && is_whole=yes
PATH=$private/bin:$PATH
choose_server && has_server=yes
printf '\ngpunb-row\t%s\t%s\t%s\n' "$name" "${is_whole-}" "${has_server-}"
