#!/bin/bash
# install.sh PREFIX PACKAGE...
# Makes or adds to the private environment, on the login node. Sessions find it by a link, which
# moves only once it is whole.

scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
link=$GPUNB_PAYLOAD/../../jupyter
# shellcheck source=make-venv.sh
. "$scripts/make-venv.sh"
private=$1
shift
# With no PREFIX, it is the one that sessions use now, or else the usual one.
state=${GPUNB_PAYLOAD%/payload/*}
[[ $private ]] || private=$(cd -P "$link" 2>/dev/null && pwd) || private=$state/environment
[[ $private == /* ]] || private=$HOME/$private
unset PYTHONPATH

create() {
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
    make_venv
}

# Of what an interrupted run has left. The mark stays, so that the next run knows the folder.
empty_it() { rm -rf "${private:?}"/{bin,etc,include,lib,lib64,share,pyvenv.cfg,gpunb-libraries}; }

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
    pip_failed "pip could not install the packages." \
        "Check their names and your quota. If the site has an index of its own, set that with --pre."
step "Checking that it starts"
"$private/bin/python" -I -c 'import ipykernel.kernelapp, jupyterlab.labapp' ||
    gpunb_fail "JupyterLab was installed, and does not start." "Try another Python, by --module."
: >"$private/gpunb-complete"
ln -sfn "$private" "$link" || gpunb_fail "$link cannot be written." "Check your quota."
step "Installed JupyterLab $(lab_version "$private/bin/jupyter-lab") in $private"
