# shellcheck shell=sh
# Lets the job's scripts report a failure or a warning to the user, through the session's folder.

# gpunb_fail WHAT ADVICE
gpunb_fail() {
    # A shell that cannot start is no reason to end the session that it was for.
    [ -z "${GPUNB_TERMINAL+set}" ] || { printf '%s\n' "$1" "$2" >&2 && exit 1; }
    printf '%s\n' "$1" "$2" >"$GPUNB_SESSION_DIR/.problem" &&
        mv -f "$GPUNB_SESSION_DIR/.problem" "$GPUNB_SESSION_DIR/problem"
    exit 1
}

gpunb_warn() { printf '%s\n' "$1" >>"$GPUNB_SESSION_DIR/warnings"; }
