#!/bin/bash
# build-environment.sh NAME
# On the login node, in the project's folder: builds its environment from the files that
# client/requirements/recipe.py describes. Jobs use it only once it is marked complete, and it never
# changes after that.

# shellcheck source=make-venv.sh
. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/make-venv.sh"
recipe=$GPUNB_SESSION_DIR
parent=${GPUNB_PAYLOAD%/payload/*}/environments
export GPUNB_PATH_BENEATH=${PYTHONPATH-}

remove_it() {
    chmod -R u+w "$private" 2>/dev/null
    rm -rf "$private"
}

# A Python that a module, conda or the like has put first is the user's choice, whatever its age.
choose_projects_python() {
    local name
    for name in python3 python; do
        python=$(type -P "$name") || continue
        case $python in /bin/* | /usr/bin/* | /usr/local/bin/*) ;; *) return ;; esac
    done
    choose_python
}

# Python reads .pth files in order, so the job's folder comes before that of an editable install.
add_project_imports() {
    local packages
    packages=$("$private/bin/python" -I -c 'import site; print(site.getsitepackages()[0])') &&
        cp "$recipe/import-folders" "$private/gpunb-import-folders" &&
        cp "$hooks/project_imports.py" "$packages/_gpunb_project_imports.py" &&
        echo 'import _gpunb_project_imports' >"$packages/0-gpunb.pth"
}

# With no -I, since pip must see the packages that modules bring.
pip_install() {
    "$private/bin/python" -m pip install --no-input --disable-pip-version-check "$@" ||
        pip_failed "pip could not install the project's requirements." \
            "Correct them, and run this again. For another Python, set 'modules' or 'conda'. If the \
site has an index of its own, set that with 'pre'."
}

# shellcheck disable=SC2174
private=$(mkdir -p -m 700 "$parent" && cd -P "$parent" && pwd)/$1 ||
    gpunb_fail "$parent cannot be written." "Check your quota."
[[ -e $private/gpunb-complete && -x $private/bin/python ]] && exit # another command has just built it
choose_projects_python
step "Its Python is $python ($("$python" -V 2>&1))."
trap '[[ -e $private/gpunb-complete ]] || remove_it' EXIT
remove_it
make_venv
use_private_libraries

add_project_imports || gpunb_fail "$private cannot be written." "Check your quota."

# One hash makes pip want one for everything, which ipykernel has not.
[[ ! -e $recipe/hashed.txt ]] || pip_install -r "$recipe/hashed.txt" -c "$recipe/hashed-constraints.txt"
own=()
while IFS= read -r wheel; do own+=("$recipe/$wheel"); done <"$recipe/own-packages"
pip_install -r "$recipe/requirements.txt" -c "$recipe/constraints.txt" "${own[@]}" ipykernel
(cd "$private" && bin/python -c 'import ipykernel.kernelapp') ||
    gpunb_fail "The requirements were installed, and no notebook's kernel can start with them." \
        "Loosen the version of the package that is named above."

# Jobs share it, so a `pip install` in one would change it under the others.
chmod -R a-w "$private"/*
: >"$private/gpunb-complete" || gpunb_fail "$private cannot be written." "Check your quota."
