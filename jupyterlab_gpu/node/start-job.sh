#!/bin/bash
# The job: finds a Python for the supervisor and becomes it.
#
#   start-job.sh [PYTHON]       the site's choice, or else the system's, or else the environment's
#   start-job.sh --activated    how this script calls itself for that last case

node=$GPUNB_PAYLOAD/jupyterlab_gpu/node
# shellcheck disable=SC2034
gpunb_skip_profile=1
# shellcheck source=login.sh
. "$node/login.sh"
# shellcheck source=problem.sh
. "$node/problem.sh"

[[ ! -e $GPUNB_SESSION_DIR/stop && ! -e $GPUNB_SESSION_DIR/closed.json ]] || exit 0
exec </dev/null >>"$GPUNB_SESSION_DIR/log" 2>&1

# supervise FLAG PYTHON...
supervise() {
    local flag=$1 python
    shift
    for python; do
        if "$python" -I -c 'import ssl, sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null; then
            exec "$python" -I "$GPUNB_PAYLOAD" ${flag:+"$flag"}
        fi
    done
}

if [[ ${1-} == --activated ]]; then
    unset GPUNB_OUTSIDE_CONTAINER
    supervise --activated python3 python
    gpunb_fail "Neither the node nor the environment has Python 3.6 or newer with ssl." \
        "Set the site's 'python' key to the path of one."
elif [[ -n ${1-} ]]; then
    supervise "" "$1"
    gpunb_fail "The site's python, $1, is not Python 3.6 or newer with ssl on this node." \
        "Correct the site's 'python' key, or remove it."
fi
supervise "" /usr/bin/python3 /usr/libexec/platform-python python3
GPUNB_OUTSIDE_CONTAINER=1 exec bash "$GPUNB_SESSION_DIR/environment.sh" bash "$node/start-job.sh" --activated
