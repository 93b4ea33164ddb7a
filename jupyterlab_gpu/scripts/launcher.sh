#!/bin/bash
# launcher.sh COMMAND...
# On the login node, runs the scheduler's submit command in the session's folder, and records its
# status. Some of those commands return at once, and others stay until the job ends. So `launch`, in
# login_node/starting.sh, starts this detached from the SSH connection.

trap : TERM # outlive the command, to record how it ended

"$@"
echo "$?" >.launcher.exit
mv -f .launcher.exit launcher.exit
