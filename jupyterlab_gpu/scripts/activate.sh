# shellcheck shell=bash
# Sourced by a session's environment.sh: the steps that lead into the user's environment.

gpunb_scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
# Whatever is sourced from here on would take these as its own arguments.
gpunb_command=("$@")
set --
gpunb_assigned=${CUDA_VISIBLE_DEVICES+=$CUDA_VISIBLE_DEVICES}

# Jobs inherit these from the login node, where they may name a folder that only it has.
gpunb_drop_missing_folders() {
    local name
    for name in XDG_RUNTIME_DIR TMPDIR TMP TEMP; do
        [[ -d ${!name-} && -w ${!name-} ]] || unset "$name"
    done
}

cd ~ || :
gpunb_drop_missing_folders
# shellcheck source=login-profile.sh
. "$gpunb_scripts/login-profile.sh"
# shellcheck source=problem.sh
. "$gpunb_scripts/problem.sh"
gpunb_drop_missing_folders

# A line in .bashrc must not move the session onto someone else's card.
[[ -z $gpunb_assigned ]] || export CUDA_VISIBLE_DEVICES=${gpunb_assigned#=}
# Schedulers and nvidia-smi count by bus; CUDA, unless told, counts from the fastest card.
export CUDA_DEVICE_ORDER=${CUDA_DEVICE_ORDER:-PCI_BUS_ID}
# Python 3.6 cannot name a file with an accent in the C locale.
if [[ -z ${LC_ALL-}${LC_CTYPE-}${LANG-} ]]; then
    LANG=$(locale -a 2>/dev/null | grep -ixE -m1 '(C|en_US)\.utf-?8') && export LANG
fi

# gpunb_pre_failed STATUS
gpunb_pre_failed() {
    gpunb_fail "The --pre command failed with status $1." "Correct it; the log has its output."
}

gpunb_load_module() {
    if ! type module >/dev/null 2>&1 && [[ -r ${MODULESHOME-}/init/bash ]]; then
        # shellcheck source=/dev/null
        . "$MODULESHOME/init/bash"
    fi
    type module >/dev/null 2>&1 ||
        gpunb_fail "There is no 'module' command on this node, so $1 cannot be loaded." \
            "Use --conda or --venv, or set modules up with --pre."
    local before=${LOADEDMODULES-}
    # Environment Modules 3 exits 0 whatever happened, so see that something was loaded.
    if ! module load "$1" ||
        [[ ${LOADEDMODULES-} == "$before" && :$before: != *":${1%%/*}"[/:]* ]]; then
        gpunb_fail "The module $1 could not be loaded." \
            "Check its name with 'module avail' on the cluster, then give it with --module."
    fi
}

gpunb_find_conda() {
    local found
    for found in "${CONDA_EXE-}" "$(type -P conda)" "${MAMBA_EXE-}"; do
        [[ -x $found ]] && echo "$found" && return
    done
    # `conda init` writes below the line where .bashrc returns for all but interactive shells.
    found=$(timeout -s KILL 30 "${SHELL:-bash}" -i -c 'echo; env' 2>/dev/null </dev/null |
        sed -n -E 's/^(CONDA|MAMBA)_EXE=//p' | tail -n 1)
    # A micromamba that the user never set up knows none of their environments, so it comes last.
    for found in "$found" ~/{miniforge3,mambaforge,miniconda3,anaconda3}/bin/conda \
        "$(type -P micromamba)"; do
        [[ -x $found ]] && echo "$found" && return
    done
}

gpunb_activate_conda() {
    local conda steps
    if ! conda=$(gpunb_find_conda); then
        [[ -d $1/conda-meta ]] ||
            gpunb_fail "conda was not found, so $1 cannot be activated." \
                "Load the site's conda with --module, or give the environment's path to --conda."
        export CONDA_PREFIX=$1 PATH=$1/bin:$PATH
        for steps in "$1"/etc/conda/activate.d/*.sh; do
            # shellcheck source=/dev/null
            [[ ! -r $steps ]] || . "$steps"
        done
        return
    fi
    if [[ $conda == *mamba ]]; then
        steps=$("$conda" shell activate --shell bash "$1")
    elif [[ -r ${conda%/*/*}/etc/profile.d/conda.sh || ! -r ${conda%/*}/activate ]]; then
        steps=$("$conda" shell.posix activate "$1")
    else # before conda 4.4
        steps=$(printf '. %q %q' "${conda%/*}/activate" "$1")
    fi && eval "$steps" && return
    gpunb_fail "The conda environment $1 could not be activated." \
        "Check its name with 'conda env list' on the cluster, then give it with --conda."
}

gpunb_activate_venv() {
    local venv
    venv=$(cd "$1" 2>/dev/null && pwd) && [[ -x $venv/bin/python ]] ||
        gpunb_fail "There is no virtual environment at $1 on this node." \
            "Give --venv the folder that holds bin/python. Quote a '~' that means the cluster's."
    # People add their own exports to bin/activate, but it names the folder where it was made.
    # shellcheck source=/dev/null
    [[ ! -r $venv/bin/activate ]] || . "$venv/bin/activate"
    export VIRTUAL_ENV=$venv
    [[ $PATH == "$venv/bin:"* ]] || PATH=$venv/bin:$PATH
}

gpunb_enter() {
    cd "$1" ||
        gpunb_fail "The folder $1 cannot be entered on this node." \
            "Create it, or give another with --dir. Quote a '~' that means the cluster's."
}

# gpunb_require NAME: a variable that one of the user's paths holds.
gpunb_require() {
    [[ -n ${!1-} ]] ||
        gpunb_fail "\$$1 is not set on this node." "Correct the path, or set it with --pre."
}

# gpunb_use_container IMAGE [BIND...]: sets the words that go before the command.
gpunb_use_container() {
    local runner image=$1 bind own
    shift
    runner=$(type -P apptainer || type -P singularity) ||
        gpunb_fail "Neither apptainer nor singularity is on this node's PATH." \
            "Load the site's with --module."
    [[ $image == /* || $image == *://* ]] || image=$PWD/$image
    [[ -e $image || $image == *://* ]] ||
        gpunb_fail "There is no container image at $image." "Correct --container."
    # The home folder comes in too. Its packages and kernels were made for the host, so each image
    # gets a folder of its own for `pip install --user`.
    own=~/.local/share/gpunb/containers/${image//[^A-Za-z0-9._-]/_}
    gpunb_container=(env -u PYTHONPATH -u PYTHONHOME -u VIRTUAL_ENV -u CONDA_PREFIX)
    gpunb_container+=(-u JUPYTER_PATH "PYTHONUSERBASE=$own" "JUPYTER_DATA_DIR=$own/share/jupyter")
    gpunb_container+=("$runner" exec --nv)
    for bind in "$GPUNB_SESSION_DIR" "$GPUNB_PAYLOAD" ${GPUNB_RUNTIME:+"$GPUNB_RUNTIME"} "$@"; do
        gpunb_container+=(--bind "$bind")
    done
    gpunb_container+=("$image")
}

gpunb_container=()

gpunb_run() {
    gpunb_plain_shell
    if [[ ${GPUNB_OUTSIDE_CONTAINER-} ]]; then
        if [[ ${GPUNB_RUNTIME-} ]]; then
            printf '%q ' exec "${gpunb_container[@]}" >"$GPUNB_RUNTIME/in-container"
            echo '"$@"' >>"$GPUNB_RUNTIME/in-container"
        fi
        gpunb_container=()
    fi
    unset GPUNB_TERMINAL
    exec -- "${gpunb_container[@]}" "${gpunb_command[@]}"
}
