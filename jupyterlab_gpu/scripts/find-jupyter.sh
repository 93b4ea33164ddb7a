# shellcheck shell=sh
# Sourced inside the user's environment: finds its Jupyter and its kernel, and `gpunb install`'s.

scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
hooks=$GPUNB_PAYLOAD/jupyterlab_gpu/hooks
# shellcheck source=problem.sh
. "$scripts/problem.sh"

# Prints the path of jupyter-lab or jupyter-notebook. The first folder with either wins, so a stray
# JupyterLab in ~/.local/bin does not displace the classic notebook of the chosen environment.
find_server() (
    [ -z "${GPUNB_LAB_ONLY-}" ] || ! command -v jupyter-lab || exit 0
    IFS=:
    set -f
    for folder in $PATH; do
        for program in "$folder/jupyter-lab" "$folder/jupyter-notebook"; do
            [ -f "$program" ] && [ -x "$program" ] && printf '%s\n' "$program" && exit
        done
    done
)

# lab_version PROGRAM: prints it, or nothing for the classic notebook. Asking the program is slow.
lab_version() (
    case $1 in *-lab) ;; *) exit 0 ;; esac
    program=$(readlink -f "$1" 2>/dev/null) || program=$1
    set -- "${program%/*/*}"/lib/python3.[1-9]*/site-packages/jupyterlab-[0-9]*.dist-info
    if [ $# = 1 ] && [ -d "$1" ]; then
        version=${1##*/jupyterlab-}
        echo "${version%.dist-info}"
    else
        "$program" --version 2>/dev/null </dev/null | tail -n 1
    fi
)

# python_of PROGRAM: prints the Python that its first line names. Fails for a site's own wrapper.
python_of() (
    IFS= read -r line <"$1"
    case ${line##*/} in python | python[0-9]*) ;; *) exit 1 ;; esac
    [ -x "${line#\#!}" ] && printf '%s\n' "${line#\#!}"
)

# Prints the folder of `gpunb install`'s environment, which is called the private one.
find_private() (
    cd -P "$GPUNB_PAYLOAD/../../jupyter" 2>/dev/null && [ -e gpunb-complete ] && pwd
)

# Gives the private Python the libraries of the module that it came from.
use_private_libraries() {
    libraries=$(cat "$private/gpunb-libraries" 2>/dev/null) || return 0
    export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

# private_replaces VERSION: whether the private JupyterLab should serve in place of that one.
private_replaces() (
    # As fits_sidebar in lab_version.py, which would cost each session the start of a Python.
    [ "${1%%.*}" -ge 4 ] 2>/dev/null && exit 1
    # A home folder can be shared with a machine on which this Python cannot load its libraries.
    use_private_libraries && "$private/bin/python" -I -c 'import ssl' 2>/dev/null
)

# Sets $server, and $private if the server is `gpunb install`'s. Fails if there is none.
choose_server() {
    server=$(find_server) || server=
    private=$(find_private) || private=
    if [ -n "$private" ] && private_replaces "$(lab_version "$server")"; then
        # The old server's Python has the packages that the user's notebooks need.
        [ -z "$server" ] || GPUNB_OWN_KERNEL=${GPUNB_OWN_KERNEL:-possible}
        server=$private/bin/jupyter-lab
    else
        private=
    fi
    [ -n "$server" ]
}

fail_for_no_jupyter() {
    gpunb_fail "Jupyter was not found in this environment." \
        "Run 'gpunb install SITE' once, or choose an environment that has it with --module, \
--conda or --venv."
}

# add_own_kernel RUNTIME [WRAPPER...]: prints its name if the environment's Python can be one.
# The server may come from further down PATH, and ~/.local may hold an old default kernel.
add_own_kernel() (
    runtime=$1
    shift
    [ -n "${GPUNB_OWN_KERNEL-}" ] && python=$(command -v python || command -v python3) || exit 0
    # Someone who only loaded a compiler did not mean the system's Python.
    lender=${private-}
    case $GPUNB_OWN_KERNEL:$python in possible:/usr/bin/* | possible:/bin/*) lender= ;; esac
    GPUNB_LENDER=$lender "$python" "$hooks/kernelspec.py" "$runtime" own "$@" "$python" && exit
    [ "$GPUNB_OWN_KERNEL" != expected ] || gpunb_warn "$python has no ipykernel, so notebooks will \
run in the Python of $server. To use yours, run: $python -m pip install ipykernel"
)

# add_kernels RUNTIME OWN_KERNEL: leaves the default's name in $GPUNB_KERNEL.
add_kernels() {
    GPUNB_KERNEL=${2##*[!a-z0-9]} # a site's wrapper round python may print
    if [ -n "$private" ]; then
        use_private_libraries
        name=$(PATH=$private/bin:$PATH "$private/bin/python" -I "$hooks/kernelspec.py" \
            "$1" "${GPUNB_KERNEL:+second-}private" "$private/bin/python" -E)
        GPUNB_KERNEL=${GPUNB_KERNEL:-${name##*[!a-z0-9]}}
    fi
    [ -z "$GPUNB_KERNEL" ] || export GPUNB_KERNEL JUPYTER_PATH="$1${JUPYTER_PATH:+:$JUPYTER_PATH}"
    unset GPUNB_OWN_KERNEL GPUNB_LAB_ONLY
    export JUPYTER_RUNTIME_DIR="$1"
}
