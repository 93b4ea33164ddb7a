#!/bin/sh
# SSH_ASKPASS for a login that nobody is watching. ssh would answer each prompt with an empty
# password, and sites ban addresses for that. BatchMode does not reach a jump host's ssh.
case $1 in
"Enter passphrase for key"* | *"continue connecting (yes/no"*) exit 1 ;; # no server hears these
esac
echo "Permission denied: the login needs an answer to a prompt, and there is no terminal." >&2
kill "$PPID"
exit 1
