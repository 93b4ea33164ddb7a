# shellcheck shell=sh
# How the job's scripts speak to the user.

# gpunb_fail WHAT ADVICE
gpunb_fail() {
    printf '%s\n' "$1" "$2" >"$GPUNB_SESSION_DIR/.problem" &&
        mv -f "$GPUNB_SESSION_DIR/.problem" "$GPUNB_SESSION_DIR/problem"
    exit 1
}

gpunb_warn() { printf '%s\n' "$1" >>"$GPUNB_SESSION_DIR/warnings"; }
