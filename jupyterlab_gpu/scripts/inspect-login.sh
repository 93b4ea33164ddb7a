#!/bin/bash
# inspect-login.sh STATE_DIR
# Prints, as NAME=VALUE, the facts in which client/setup/traps.py looks for traps.

# Runs the login profile once more, to see what it leaves.
after_profile() {
    unset SSH_AGENT_PID SSH_AUTH_SOCK gpunb_skip_profile
    # shellcheck source=login-profile.sh
    . "${0%/*}/login-profile.sh" 2>/dev/null
    echo "agent=${SSH_AGENT_PID-}"
    echo "open_files=$(ulimit -Hn)" # a session raises the soft limit to this
    echo "processes=$(ulimit -Su)"
    echo "address_space=$(ulimit -Sv)"
}

is_an_agent_in() { grep -qx "${agent:-none}" <<<"$1"; }

# Through a file, which something that the profile leaves running may keep open.
# Either disk may be full.
for pattern in "${TMPDIR:-/tmp}/tmp.XXXXXX" "$1/payload/.draft-XXXXXX"; do
    facts=$(mktemp "$pattern") && echo >"$facts" && break
    rm -f "$facts"
done
agents_before=$(pgrep -u "$UID" ssh-agent)
SECONDS=0
(after_profile) >"$facts"
found="profile_seconds=$SECONDS"$'\n'$(cat "$facts")
agent=$(sed -n 's/^agent=//p' "$facts")
rm -f "$facts"

# An agent that the profile found running is left alone.
if ! is_an_agent_in "$agents_before" && is_an_agent_in "$(pgrep -u "$UID" ssh-agent)"; then
    kill "$agent"
    found+=$'\nnew_agent=yes'
fi
echo "$found" # after the tidying, as printing ends this script if the caller has gone

echo "file_system=$(findmnt -n -o FSTYPE,OPTIONS -T "$1" 2>/dev/null | tail -n 1)"
sessions=("$1"/sessions/*)
echo "records=${#sessions[@]}"
