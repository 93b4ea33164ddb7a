# shellcheck shell=bash disable=SC2154
# Sourced after activate.sh, on the login node: looks for what a queued job will need. It loads
# modules, but runs none of the user's own scripts. Each miss is a line of `warnings`.

gpunb_check_dir() {
    [[ -d $1 && -x $1 ]] || gpunb_warn "the folder $1 (--dir)"
}

gpunb_check_module() {
    gpunb_has_modules || { gpunb_unsure=1 && return; }
    # Later ones, and conda, may come from this.
    [[ ${gpunb_unsure-} ]] || gpunb_module_loads "$1" ||
        { gpunb_unsure=1 && gpunb_warn "the module $1 (--module)"; }
}

gpunb_check_conda() {
    local conda
    gpunb_locate "$1" conda-meta
    if [[ -d $gpunb_found/conda-meta ]]; then
        return
    elif [[ $1 == */* ]]; then
        gpunb_warn "a conda environment at $gpunb_found (--conda)"
    elif [[ ${gpunb_unsure-} ]]; then
        return
    elif ! conda=$(gpunb_find_conda); then
        gpunb_warn "conda itself, for $1 (--conda)"
    elif ! gpunb_conda_steps "$conda" "$1"; then
        gpunb_warn "the conda environment $1 (--conda)"
    fi
}

gpunb_check_venv() {
    gpunb_locate "$1" bin/python
    # It may be a link to a Python that only the nodes have.
    [[ -x $gpunb_found/bin/python || -L $gpunb_found/bin/python ]] ||
        gpunb_warn "a virtual environment at $gpunb_found (--venv)"
}

gpunb_check_container() {
    gpunb_locate "$1"
    [[ $1 == *://* || -e $gpunb_found ]] || gpunb_warn "the image $gpunb_found (--container)"
}
