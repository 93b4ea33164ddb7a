#!/bin/sh
# run-notebook.sh NOTEBOOK COPY
# Runs inside the user's environment: finds a Python with nbconvert, and has it run execute.py.

# shellcheck source=jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/node/jupyter.sh"

choose_server
offer_kernels "$GPUNB_RUNTIME" "$(offer_own_kernel "$GPUNB_RUNTIME")"
[ -z "$private" ] || exec "$private/bin/python" -I "$node/execute.py" "$@"

program=$(readlink -f "$server" 2>/dev/null)
for python in "${program%/*}/python" python python3; do
    if "$python" -c 'import nbconvert' 2>/dev/null; then
        exec "$python" "$node/execute.py" "$@"
    fi
done
fail_for_no_jupyter
