#!/bin/sh
# start-jupyter.sh RUNTIME_FOLDER PORT
# Runs inside the user's environment: chooses the server and the kernel, and becomes the server.

# shellcheck source=jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/node/jupyter.sh"
: >"$GPUNB_SESSION_DIR/activated"

# in_container CODE ARGUMENT...: with the functions of jupyter.sh
in_container() {
    code=$1
    shift
    bash "$container" /bin/sh -c ". \"\$0\"; $code" "$node/jupyter.sh" "$@"
}

# shellcheck disable=SC2016
if [ -n "${GPUNB_OUTSIDE_CONTAINER-}" ]; then
    # There is a private server, which can stay outside and start the kernels inside.
    unset GPUNB_OUTSIDE_CONTAINER
    container=$1/in-container
    if in_container 'fits_sidebar "$(find_server)"' || ! private=$(find_private); then
        exec bash "$container" /bin/sh "$0" "$@"
    fi
    server=$private/bin/jupyter-lab
    kernel=$(in_container 'server=$1; shift; offer_own_kernel "$@"' "$server" "$1" bash "$container")
    [ -n "$kernel" ] || gpunb_warn "The container has no Python with ipykernel, so notebooks will \
run outside it."
else
    choose_server || fail_for_no_jupyter
    kernel=$(offer_own_kernel "$1")
fi
offer_kernels "$1" "$kernel"
case $server in *-lab) : >"$1/lab" ;; esac

unset JUPYTER_TOKEN JUPYTER_TOKEN_FILE JUPYTER_PORT
# The environment's PYTHONPATH and PYTHONHOME are for its kernels, not for the private server.
exec ${private:+"$private/bin/python" -I} "$server" --no-browser --ip=127.0.0.1 --port="$2" \
    --port-retries=0 --config="$node/server_config.py"
