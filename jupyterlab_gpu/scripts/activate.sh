# shellcheck shell=bash
# Sourced by a session's environment.sh: the steps that lead into the user's environment.

gpunb_scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
# Whatever is sourced from here on would take these as its own arguments.
gpunb_command=("$@")
set --
gpunb_assigned=()
for gpunb_name in {CUDA,HIP,ROCR}_VISIBLE_DEVICES; do
    [[ -z ${!gpunb_name+set} ]] || gpunb_assigned+=("$gpunb_name=${!gpunb_name}")
done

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
# shellcheck source=require-program.sh
. "$gpunb_scripts/require-program.sh"
gpunb_drop_missing_folders

# A line in .bashrc must not move the session onto someone else's card. On AMD's, any of the three
# can override or narrow another.
if ((${#gpunb_assigned[@]})); then
    unset {CUDA,HIP,ROCR}_VISIBLE_DEVICES
    export "${gpunb_assigned[@]}"
fi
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

gpunb_has_modules() {
    if ! type module >/dev/null 2>&1 && [[ -r ${MODULESHOME-}/init/bash ]]; then
        # shellcheck source=/dev/null
        . "$MODULESHOME/init/bash"
    fi
    type module >/dev/null 2>&1
}

# The status of `module` proves little. Environment Modules 3 exits 0 whatever happened, and a
# module that runs shell of its own leaves the status of its last command.
gpunb_module_loads() {
    local gpunb_before=${LOADEDMODULES-} gpunb_family=:${1%%/*}
    if module load "$1"; then
        [[ ${LOADEDMODULES-} != "$gpunb_before" || :$gpunb_before: == *"$gpunb_family"[/:]* ]]
    else
        [[ :${LOADEDMODULES-}: == *":$1"[/:]* ]]
    fi
}

gpunb_load_module() {
    gpunb_has_modules ||
        gpunb_fail "There is no 'module' command on this node, so $1 cannot be loaded." \
            "Use --conda or --venv, or set modules up with --pre."
    gpunb_module_loads "$1" ||
        gpunb_fail "The module $1 could not be loaded." \
            "Check its name with 'module avail' on the cluster, then give it with --module."
    gpunb_plain_shell
}

# gpunb_locate PATH [MARK]: sets $gpunb_found to its full path. A relative one is from --dir, unless
# only the starting folder has it. MARK is a file that it must hold.
gpunb_locate() {
    local from=${gpunb_dir:-$gpunb_start} sought=$1${2:+/$2}
    [[ $from == /* ]] || from=$gpunb_start/$from
    [[ -e $from/$sought || ! -e $gpunb_start/$sought ]] || from=$gpunb_start
    [[ $1 == /* ]] && gpunb_found=$1 || gpunb_found=${from%/}/${1#./}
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

# gpunb_conda_steps CONDA ENVIRONMENT: prints the shell that activates it, or fails.
gpunb_conda_steps() {
    if [[ $1 == *mamba ]]; then
        "$1" shell activate --shell bash "$2"
    elif [[ -r ${1%/*/*}/etc/profile.d/conda.sh || ! -r ${1%/*}/activate ]]; then
        "$1" shell.posix activate "$2"
    else # before conda 4.4
        printf '. %q %q || gpunb_conda_failed %q' "${1%/*}/activate" "$2" "$2"
    fi
}

gpunb_conda_failed() {
    gpunb_fail "The conda environment $1 could not be activated." \
        "Check its name with 'conda env list' on the cluster, then give it with --conda."
}

# As under `conda activate`, the status of the environment's own scripts counts for nothing.
gpunb_activate_conda() {
    local gpunb_conda gpunb_steps gpunb_name=$1
    set --
    gpunb_locate "$gpunb_name" conda-meta
    [[ $gpunb_name != */* ]] || gpunb_name=$gpunb_found
    if gpunb_conda=$(gpunb_find_conda); then
        gpunb_steps=$(gpunb_conda_steps "$gpunb_conda" "$gpunb_name") || {
            [[ $gpunb_name != */* && -d $gpunb_found/conda-meta ]] &&
                gpunb_steps=$(gpunb_conda_steps "$gpunb_conda" "$gpunb_found")
        } || gpunb_conda_failed "$gpunb_name"
        eval "$gpunb_steps" || :
    else
        [[ -d $gpunb_found/conda-meta ]] ||
            gpunb_fail "conda was not found, so $gpunb_name cannot be activated." \
                "Load the site's conda with --module, or give the environment's path to --conda."
        export CONDA_PREFIX=$gpunb_found PATH=$gpunb_found/bin:$PATH
        for gpunb_steps in "$gpunb_found"/etc/conda/activate.d/*.sh; do
            # shellcheck source=/dev/null
            [[ ! -r $gpunb_steps ]] || . "$gpunb_steps" || :
        done
    fi
    gpunb_plain_shell
}

# gpunb_find_venv PATH: sets $gpunb_venv, and $gpunb_activate to the script to source. People add
# their own exports to that, and `declare -x` would be lost inside a function.
gpunb_find_venv() {
    gpunb_locate "$1" bin/python
    gpunb_venv=$(cd "$gpunb_found" 2>/dev/null && pwd) && [[ -x $gpunb_venv/bin/python ]] ||
        gpunb_fail "There is no virtual environment at $gpunb_found on this node." \
            "Give --venv the folder that holds bin/python. Quote a '~' that means the cluster's."
    gpunb_activate=$gpunb_venv/bin/activate
    [[ -r $gpunb_activate ]] || gpunb_activate=/dev/null
}

# The script names the folder where the environment was made, which may since have moved.
gpunb_settle_venv() {
    gpunb_plain_shell
    export VIRTUAL_ENV=$gpunb_venv
    [[ $PATH == "$gpunb_venv/bin:"* ]] || PATH=$gpunb_venv/bin:$PATH
}

# gpunb_note_dir [DIR]: fixes what relative paths are from, before an environment's script can cd.
gpunb_note_dir() {
    gpunb_start=$PWD gpunb_dir=${1-}
}

gpunb_enter() {
    [[ $1 == /* ]] || cd "${gpunb_start:-.}" || :
    cd -- "$1" ||
        gpunb_fail "The folder $1 cannot be entered on this node." \
            "Create it, or give another with --dir. Quote a '~' that means the cluster's."
}

# gpunb_use_built NAME: the environment that was built from the project's requirements. It imports
# the project from the job's working folder, by hooks/project_imports.py.
gpunb_use_built() {
    local libraries
    gpunb_venv=$(cd -P "$GPUNB_PAYLOAD/../../environments/$1" 2>/dev/null && pwd) &&
        [[ -e $gpunb_venv/gpunb-complete && -x $gpunb_venv/bin/python ]] ||
        gpunb_fail "The project's environment, or its Python, is not on this node." \
            "Start again from the project, which builds it if it has gone. If it was made from the \
login node's own Python, set 'modules' or 'conda' to one that the nodes have too."
    if libraries=$(cat "$gpunb_venv/gpunb-libraries" 2>/dev/null); then
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries
    fi
    unset PYTHONHOME
    export GPUNB_PROJECT=$PWD GPUNB_PATH_BENEATH=${PYTHONPATH-}
    gpunb_settle_venv
}

# gpunb_require NAME: a variable that one of the user's paths holds.
gpunb_require() {
    [[ -n ${!1-} ]] ||
        gpunb_fail "\$$1 is not set on this node." "Correct the path, or set it with --pre."
}

# The runner takes only one of the two. This chooses as gpu/detect.py does: NVIDIA's, if the node
# has both, unless the variables are for AMD's alone.
gpunb_gpu_option() {
    local root=${GPUNB_SYSTEM_ROOT-} for_amd=${ROCR_VISIBLE_DEVICES-}${HIP_VISIBLE_DEVICES-}
    [[ -z ${CUDA_VISIBLE_DEVICES+set} && $for_amd != -1 ]] || for_amd=
    if [[ -e $root/dev/kfd && (! -e $root/sys/module/nvidia || -n $for_amd) ]]; then
        echo --rocm
    else
        echo --nv
    fi
}

# gpunb_use_container IMAGE [BIND...]: sets the words that go before the command.
gpunb_use_container() {
    local runner image=$1 bind binds source own
    shift
    runner=$(type -P apptainer || type -P singularity) ||
        gpunb_fail "Neither apptainer nor singularity is on this node's PATH." \
            "Load the site's with --module."
    [[ $image == *://* ]] || { gpunb_locate "$image" && image=$gpunb_found; }
    [[ -e $image || $image == *://* ]] ||
        gpunb_fail "There is no container image at $image." "Correct --container."
    # The home folder comes in too. Its packages and kernels were made for the host, so each image
    # gets a folder of its own for `pip install --user`.
    own=~/.local/share/gpunb/containers/${image//[^A-Za-z0-9._-]/_}
    gpunb_container=(env -u PYTHONPATH -u PYTHONHOME -u VIRTUAL_ENV -u CONDA_PREFIX)
    gpunb_container+=(-u JUPYTER_PATH "PYTHONUSERBASE=$own" "JUPYTER_DATA_DIR=$own/share/jupyter")
    gpunb_container+=("$runner" exec "$(gpunb_gpu_option)")
    for bind in "$GPUNB_SESSION_DIR" "$GPUNB_PAYLOAD" ${GPUNB_RUNTIME:+"$GPUNB_RUNTIME"}; do
        gpunb_container+=(--bind "$bind")
    done
    # Each is SOURCE[:PLACE[:OPTIONS]], or a list. Kernels start it from their notebooks' folders.
    for bind; do
        IFS=, read -ra binds <<<"$bind"
        bind=
        for source in "${binds[@]}"; do
            gpunb_locate "${source%%:*}"
            [[ ! -e $gpunb_found ]] || source=$gpunb_found${source#"${source%%:*}"}
            bind+=${bind:+,}$source
        done
        gpunb_container+=(--bind "$bind")
    done
    gpunb_container+=("$image")
}

gpunb_container=() gpunb_start='' gpunb_dir=''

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
    ((${#gpunb_container[@]})) || gpunb_require_program "${gpunb_command[0]}"
    exec -- "${gpunb_container[@]}" "${gpunb_command[@]}"
}
