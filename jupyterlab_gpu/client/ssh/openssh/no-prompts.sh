#!/bin/sh
# SSH_ASKPASS for a login that nobody is watching. BatchMode does not reach a jump host's ssh, which
# would answer each prompt with an empty password, and sites ban addresses for that.
echo "Permission denied: the login needs an answer to a prompt." >&2
kill "$PPID"
exit 1
