#!/bin/bash
# inspect-site.sh QUESTION [ARGUMENT]
# Answers init's, doctor's and gpus's questions on the login node, in rows of fields.
# client/remote/inspection.py reads them.

scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
# shellcheck source=find-jupyter.sh
. "$scripts/find-jupyter.sh"
# shellcheck source=find-modules.sh
. "$scripts/find-modules.sh"
# shellcheck source=find-python.sh
. "$scripts/find-python.sh"

row() { printf '\ngpunb-row' && printf '\t%s' "$@" && echo; }

supervisors_python() {
    if [[ ${1-} ]]; then gpunb_first_python "$1"; else gpunb_system_python; fi
}

inspect_python() {
    local python
    python=$(supervisors_python "${1-}") && row "$python" "$("$python" -V 2>&1)"
}

inspect_gpus() {
    local python
    python=$(supervisors_python "${1-}") || gpunb_fail "This machine has no Python 3.6 or newer." \
        "Set the site's 'python' key to the path of one."
    row "$(CUDA_DEVICE_ORDER=PCI_BUS_ID "$python" -I "$GPUNB_PAYLOAD" --gpus)"
}

# The kibibytes that are free in each folder, and whether `quota` says that one has run out.
inspect_room() {
    local folder over=
    [[ $(quota -q 2>/dev/null) != *[Qq]uota* ]] || over=over
    for folder in ~ "$(cd "$GPUNB_PAYLOAD/../.." && pwd)"; do
        row "$folder" "$(df -Pk "$folder" | awk 'END { print $(NF - 2) }')" "$over"
    done
}

# describe KIND NAME SERVER PYTHON_PREFIX: with the version of JupyterLab, `classic` or `kernel`.
describe() {
    local version kernel=("$4"/lib/python*/site-packages/ipykernel)
    if [[ -x $3 ]]; then
        version=$(lab_version "$3")
        row "$1" "$2" "${version:-classic}"
    elif [[ $4 && -d ${kernel[0]} ]]; then
        row "$1" "$2" kernel
    fi
}

describe_folder() {
    local server=$2/bin/jupyter-lab
    [[ -x $server ]] || server=$2/bin/jupyter-notebook
    describe "$1" "$2" "$server" "$2"
}

inspect_environments() {
    local usual name folder
    usual=$(find_server)
    describe path "" "$usual" ""
    private=$(find_private) && describe private "$private" "$private/bin/jupyter-lab" ""
    for name in $(gpunb_modules_like 'jupyter|python|conda|forge|mamba|torch|tensorflow'); do
        (
            module load "$name" >/dev/null 2>&1 && server=$(find_server) &&
                [[ $server != "$usual" ]] && describe modules "$name" "$server" ""
        )
    done
    while IFS= read -r folder; do
        [[ ! -d $folder/conda-meta ]] || describe_folder conda "$folder"
    done < <({
        cat ~/.conda/environments.txt 2>/dev/null
        printf '%s\n' ~/{miniforge3,mambaforge,miniconda3,anaconda3,micromamba,.conda}{,/envs/*}
    } | awk '!seen[$0]++')
    # No deeper, because a search of a network file system is slow, and a burden on it.
    for folder in ~/{*,.venv,*/.venv,*/venv,*/*/.venv,{,.}{venvs,virtualenvs,envs}/*}; do
        [[ ! -f $folder/pyvenv.cfg ]] || describe_folder venv "$folder"
    done | awk 'NF && !seen[$0]++'
}

"inspect_$1" "${@:2}"
