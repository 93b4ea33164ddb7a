#!/bin/sh
# run-notebook.sh NOTEBOOK COPY
# Runs inside the user's environment: finds a Python with nbconvert, and has it run run_notebook.py.

# shellcheck source=find-jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"

choose_server
add_kernels "$GPUNB_RUNTIME" "$(add_own_kernel "$GPUNB_RUNTIME")"
[ -z "$private" ] || exec "$private/bin/python" -I "$hooks/run_notebook.py" "$@"

program=$(readlink -f "$server" 2>/dev/null)
for python in "${program%/*}/python" python python3; do
    if "$python" -c 'import nbconvert' 2>/dev/null; then
        exec "$python" "$hooks/run_notebook.py" "$@"
    fi
done
fail_for_no_jupyter
