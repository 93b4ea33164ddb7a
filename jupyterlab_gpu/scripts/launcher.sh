#!/bin/bash
# launcher.sh COMMAND...
# Runs the scheduler's submit command in the session's folder, detached from any SSH connection, and
# records its status. Some of those commands return at once, and others stay until the job ends.

trap : TERM # outlive the command, to record how it ended

"$@"
echo "$?" >.launcher.exit
mv -f .launcher.exit launcher.exit
