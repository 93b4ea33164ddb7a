#!/bin/sh
# start-jupyter.sh RUNTIME_FOLDER PORT
# Runs inside the user's environment: chooses the server and the kernel, and becomes the server.

node=$GPUNB_PAYLOAD/jupyterlab_gpu/node
# shellcheck source=problem.sh
. "$node/problem.sh"
: >"$GPUNB_SESSION_DIR/activated"

# The first folder with either program wins, so a stray JupyterLab in ~/.local/bin does not
# displace the classic notebook of the environment that was asked for.
find_server() (
    IFS=:
    set -f
    for folder in $PATH; do
        for program in "$folder/jupyter-lab" "$folder/jupyter-notebook"; do
            [ -f "$program" ] && [ -x "$program" ] && printf '%s\n' "$program" && exit
        done
    done
)

server=$({ [ -n "${GPUNB_LAB_ONLY-}" ] && command -v jupyter-lab; } || find_server) ||
    gpunb_fail "Jupyter was not found in this environment." \
        "Choose one that has it with --module, --conda or --venv, or 'pip install jupyterlab' there."
case $server in *-lab) : >"$1/lab" ;; esac

# The server may come from further down PATH, and ~/.local may hold an old default kernel.
if [ -n "${GPUNB_OWN_KERNEL-}" ] && python=$(command -v python || command -v python3); then
    if "$python" "$node/kernelspec.py" "$python" "$1/kernels"; then
        export JUPYTER_PATH="$1${JUPYTER_PATH:+:$JUPYTER_PATH}"
    elif [ "$GPUNB_OWN_KERNEL" = expected ]; then
        gpunb_warn "$python has no ipykernel, so notebooks will run in the Python of $server. \
To use yours, run: $python -m pip install ipykernel"
    fi
fi

unset JUPYTER_TOKEN JUPYTER_TOKEN_FILE JUPYTER_PORT GPUNB_OWN_KERNEL GPUNB_LAB_ONLY
export JUPYTER_RUNTIME_DIR="$1"
exec "$server" --no-browser --ip=127.0.0.1 --port="$2" --port-retries=0 \
    --config="$node/server_config.py"
