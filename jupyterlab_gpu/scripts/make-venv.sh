# shellcheck shell=bash disable=SC2154
# Sourced on the login node, to make a virtual environment in the folder $private.

# shellcheck source=find-jupyter.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"
# shellcheck source=find-modules.sh
. "$scripts/find-modules.sh"
unset PYTHONHOME PIP_USER PIP_TARGET PIP_PREFIX PIP_REQUIRE_VIRTUALENV

step() { printf '\ngpunb: %s\n' "$1"; }

# pip_failed WHAT ADVICE. With no index to ask, pip says only that no package matches.
pip_failed() {
    ! grep -qF 'Retry(total=0' "$GPUNB_SESSION_DIR/launcher.log" ||
        gpunb_fail "pip could not reach its package index from the login node." \
            "Ask your site for its proxy or mirror. Put that in ~/.config/pip/pip.conf there, or \
export it in the setting 'pre'."
    gpunb_fail "$@"
}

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

# From $python. It notes the libraries of that one's module, for jobs that do not load the module.
make_venv() {
    local imports='import ctypes, sqlite3, ssl'
    { "$python" -I -m venv "$private" || borrow_pip; } ||
        gpunb_fail "$python could not make a virtual environment." \
            "Check your quota, or name another Python with --module or --conda."
    if ! env -u LD_LIBRARY_PATH "$private/bin/python" -I -c "$imports" 2>/dev/null; then
        printf %s "$LD_LIBRARY_PATH" >"$private/gpunb-libraries"
    fi
}

# Debian's Python lacks ensurepip unless an administrator adds it.
borrow_pip() {
    local packages
    "$python" -m venv --without-pip "$private" &&
        packages=$("$private/bin/python" -c 'import site; print(site.getsitepackages()[0])') &&
        "$python" -m pip install --target "$packages" pip
}
