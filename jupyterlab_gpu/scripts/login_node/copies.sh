# shellcheck shell=bash
# Runs code_copy/login_node.py, for the copies of a project in which batch jobs run.

# find_copies FOLDER: its full path, if it has a copy or news of one.
find_copies() {
    cd && cd "$1" 2>/dev/null || return 0
    [[ -z $(find .gpunb/jobs .gpunb/news -mindepth 1 -maxdepth 1 2>/dev/null) ]] ||
        { section folder && printf %s "$PWD"; }
}

# tend_copies PAYLOAD PYTHON: the request is on standard input.
tend_copies() {
    local python
    # shellcheck source=../find-python.sh
    . "$1/jupyterlab_gpu/scripts/find-python.sh"
    section answer
    if python=$({ gpunb_first_python "$2" || gpunb_system_python; } </dev/null); then
        "$python" -I "$1" --copies 2>&1
    else
        echo "There is no Python 3.6 or newer. Set the site's 'python' key to the path of one."
    fi
}
