#!/bin/sh
# start-jupyter.sh RUNTIME_FOLDER PORT
# Runs inside the user's environment: chooses the server and the kernel, and becomes the server.

# shellcheck source=find-jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"
: >"$GPUNB_SESSION_DIR/activated"

# in_container CODE ARGUMENT...: with the functions of find-jupyter.sh
in_container() {
    code=$1
    shift
    bash "$container" /bin/sh -c ". \"\$0\"; $code" "$scripts/find-jupyter.sh" "$@"
}

# shellcheck disable=SC2016
if [ -n "${GPUNB_OUTSIDE_CONTAINER-}" ]; then
    # There is a private server, which can stay outside and start the kernels inside.
    unset GPUNB_OUTSIDE_CONTAINER
    container=$1/in-container
    version=$(in_container 'echo; lab_version "$(find_server)"' | tail -n 1)
    if ! private=$(find_private) || ! private_replaces "$version"; then
        exec bash "$container" /bin/sh "$0" "$@"
    fi
    server=$private/bin/jupyter-lab
    kernel=$(in_container 'server=$1; shift; add_own_kernel "$@"' "$server" "$1" bash "$container")
    [ -n "$kernel" ] || gpunb_warn "The container has no Python with ipykernel, so notebooks will \
run outside it."
else
    choose_server || fail_for_no_jupyter
    kernel=$(add_own_kernel "$1")
fi
# server_config.py then lets it beat a default kernel in the user's configuration.
[ -z "$kernel" ] || [ "${GPUNB_OWN_KERNEL-}" != expected ] || : >"$1/kernel-was-asked-for"
add_kernels "$1" "$kernel"
case $server in *-lab) : >"$1/lab" ;; esac

unset JUPYTER_TOKEN JUPYTER_TOKEN_FILE JUPYTER_PORT
set -- "$server" --no-browser --ip=127.0.0.1 --port="$2" --port-retries=0 \
    --config="$hooks/server_config.py"
# The environment's PYTHONPATH and PYTHONHOME are for its kernels, not for the private server.
[ -z "$private" ] || exec "$private/bin/python" -I "$hooks/run_server.py" "$@"
python=$(python_of "$server") && exec "$python" "$hooks/run_server.py" "$@"
exec "$@"
