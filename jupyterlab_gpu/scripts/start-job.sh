#!/bin/bash
# The job: finds a Python for the supervisor and becomes it.
#
#   start-job.sh [PYTHON]       the site's choice, or else the system's, or else the environment's
#   start-job.sh --activated    how this script calls itself for that last case

scripts=$GPUNB_PAYLOAD/jupyterlab_gpu/scripts
# shellcheck disable=SC2034
gpunb_skip_profile=1
# shellcheck source=login-profile.sh
. "$scripts/login-profile.sh"
# shellcheck source=problem.sh
. "$scripts/problem.sh"

if [[ -e $GPUNB_SESSION_DIR/started.json || -e $GPUNB_SESSION_DIR/ended.json ]]; then
    # An administrator can force a second run. Jobs that depend on this one must not see a success.
    rm -f "$GPUNB_SESSION_DIR"/{token,key.pem}
    : >"$GPUNB_SESSION_DIR/requeued"
    exit 1
elif [[ -e $GPUNB_SESSION_DIR/stop || -e $GPUNB_SESSION_DIR/closed.json ]]; then
    # It may have been stopped while the scheduler was down, so that nobody could close its record.
    rm -f "$GPUNB_SESSION_DIR"/{token,key.pem}
    exit 0
fi
if ! why=$(LC_ALL=C && { : >>"$GPUNB_SESSION_DIR/log"; } 2>&1); then
    echo "gpunb: cannot write in the session folder: ${why##*: }" >&2
    exit 1
fi
exec </dev/null >>"$GPUNB_SESSION_DIR/log" 2>&1

# shellcheck source=find-python.sh
. "$scripts/find-python.sh"

if [[ ${1-} == --activated ]]; then
    unset GPUNB_OUTSIDE_CONTAINER
    python=$(gpunb_first_python python3 python) && exec "$python" -I "$GPUNB_PAYLOAD" --activated
    gpunb_fail "Neither the node nor the environment has Python 3.6 or newer with ssl." \
        "Set the site's 'python' key to the path of one."
elif [[ -n ${1-} ]]; then
    python=$(gpunb_first_python "$1") && exec "$python" -I "$GPUNB_PAYLOAD"
    gpunb_fail "The site's python, $1, is not Python 3.6 or newer with ssl on this node." \
        "Correct the site's 'python' key, or remove it."
fi
python=$(gpunb_system_python) && exec "$python" -I "$GPUNB_PAYLOAD"
GPUNB_OUTSIDE_CONTAINER=1 exec bash "$GPUNB_SESSION_DIR/environment.sh" bash "$scripts/start-job.sh" --activated
