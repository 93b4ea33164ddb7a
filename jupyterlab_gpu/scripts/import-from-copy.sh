# shellcheck shell=bash
# Sourced by the environment.sh of a job that runs in a copy of its project. An environment with
# `pip install -e .`, or a PYTHONPATH, would still import the project's own folder.

# The folders that those add, one a line. An editable package has a .pth file, or else a finder.
gpunb_import_folders() {
    local python packages
    python=$(type -P python || type -P python3)
    tr : '\n' <<<"${PYTHONPATH-}"
    for packages in {"${python%/*/*}",~/.local}/lib/python*/site-packages; do
        grep -h '^/' "$packages"/*.pth
        grep -h '^MAPPING' "$packages"/__editable__*finder.py |
            grep -o "'/[^']*'" | sed "s|^'||; s|/[^/]*\$||"
    done 2>/dev/null
}

# gpunb_import_from_copy FOLDER: in the copy of that project, puts the copy's folders first.
gpunb_import_from_copy() {
    local project folder first=
    project=$(cd -P -- "$1" && pwd)
    while IFS= read -r folder; do
        folder=$([[ $folder == /* ]] && cd -P -- "$folder" 2>/dev/null && pwd) || continue
        [[ $folder/ != "$project"/* || $folder == */.gpunb/* ]] || first+=:$PWD${folder#"$project"}
    done < <(gpunb_import_folders)
    [[ -z $first ]] || export PYTHONPATH=${first#:}${PYTHONPATH:+:$PYTHONPATH}
}
