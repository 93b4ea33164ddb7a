# shellcheck shell=bash
# Finds a Python for the supervisor.

# gpunb_first_python CANDIDATE...
gpunb_first_python() {
    local python
    for python; do
        if "$python" -I -c 'import ssl, sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null; then
            type -P "$python" && return
        fi
    done
    return 1
}

gpunb_system_python() { gpunb_first_python /usr/bin/python3 /usr/libexec/platform-python python3; }
