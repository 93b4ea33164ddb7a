#!/bin/bash
# install.sh PREFIX PACKAGE...
# Makes or adds to the private environment, on the login node. Sessions find it by a link, which
# moves only once it is whole.

scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
link=$GPUNB_PAYLOAD/../../jupyter
# shellcheck source=find-jupyter.sh
. "$scripts/find-jupyter.sh"
# shellcheck source=find-modules.sh
. "$scripts/find-modules.sh"
private=$1
shift
unset PYTHONHOME PYTHONPATH PIP_USER PIP_TARGET PIP_PREFIX PIP_REQUIRE_VIRTUALENV

step() { printf '\ngpunb: %s\n' "$1"; }

# python_on_path LEAST_MINOR
python_on_path() {
    local python test="
import ctypes, importlib.util as u, sqlite3, ssl, sys, venv
sys.exit(sys.version_info < (3, $1) or not (u.find_spec('ensurepip') or u.find_spec('pip')))"
    for python in python3 python python3.{20..8} ~/{miniforge3,miniconda3,anaconda3}/bin/python; do
        "$python" -c "$test" 2>/dev/null && type -P "$python" && return
    done
    return 1
}

# Sets $python, and loads the module that has it. JupyterLab 4 began on 3.8, and has left it since.
choose_python() {
    local least name
    for least in 10 8; do
        python=$(python_on_path "$least") && return
        for name in $(gpunb_modules_like 'python|conda|forge|mamba'); do
            python=$(module load "$name" >/dev/null 2>&1 && python_on_path "$least") &&
                module load "$name" && unset PYTHONHOME PYTHONPATH && return
        done
    done
    gpunb_fail "No Python 3.8 or newer with venv and pip was found, on PATH or in a module." \
        "Name one with --module or --conda. On Debian or Ubuntu, ask for the package python3-venv."
}

create() {
    local imports='import ctypes, sqlite3, ssl'
    step "Looking for a Python that is new enough"
    choose_python
    if [[ ! -e $private/gpunb-environment && $(ls -A "$private" 2>/dev/null) ]]; then
        gpunb_fail "$private has other files in it." "Give --prefix a new or empty folder."
    fi
    step "Making $private from $python ($("$python" -V 2>&1))"
    { mkdir -p "$private" && : >"$private/gpunb-environment"; } ||
        gpunb_fail "$private cannot be written." "Check your quota, or give another --prefix."
    trap '[[ -e $private/gpunb-complete ]] || empty_it' EXIT
    empty_it
    { "$python" -m venv "$private" || borrow_pip; } ||
        gpunb_fail "$python could not make a virtual environment." \
            "Check your quota, or name another Python with --module or --conda."
    if ! env -u LD_LIBRARY_PATH "$private/bin/python" -I -c "$imports" 2>/dev/null; then
        printf %s "$LD_LIBRARY_PATH" >"$private/gpunb-libraries"
    fi
}

# Of what an interrupted run has left. The mark stays, so that the next run knows the folder.
empty_it() { rm -rf "${private:?}"/{bin,etc,include,lib,lib64,share,pyvenv.cfg,gpunb-libraries}; }

# Debian's Python lacks ensurepip unless an administrator adds it.
borrow_pip() {
    local packages
    "$python" -m venv --without-pip "$private" &&
        packages=$("$private/bin/python" -c 'import site; print(site.getsitepackages()[0])') &&
        "$python" -m pip install --target "$packages" pip
}

if [[ -e $private/gpunb-complete ]] && (use_private_libraries && "$private/bin/python" -I -c ''); then
    : >"$GPUNB_SESSION_DIR/adding" # the client must not interrupt pip in an environment that works
    use_private_libraries
elif [[ -e $private/gpunb-complete ]]; then
    gpunb_fail "The Python of $private no longer runs here." \
        "Remove that folder and run this again, or give another --prefix."
else
    create
fi

step "Installing jupyterlab ipywidgets${*:+ $*}"
"$private/bin/python" -I -m pip install --no-input --disable-pip-version-check \
    --progress-bar off -- 'jupyterlab>=4' ipywidgets "$@" ||
    gpunb_fail "pip could not install the packages." \
        "Check their names and your quota. If the site needs a proxy or its own index, set that \
with --pre."
step "Checking that it starts"
"$private/bin/python" -I -c 'import ipykernel.kernelapp, jupyterlab.labapp' ||
    gpunb_fail "JupyterLab was installed, and does not start." "Try another Python, by --module."
: >"$private/gpunb-complete"
ln -sfn "$private" "$link" || gpunb_fail "$link cannot be written." "Check your quota."
step "Installed JupyterLab $(lab_version "$private/bin/jupyter-lab") in $private"
