# shellcheck shell=bash
# Starts files/server.py on the login node, for a push or a pull. It is sent each time.

# gpunb_choose_python CANDIDATE...: leaves the first that is new enough in $gpunb_python.
gpunb_choose_python() {
    for gpunb_python; do
        "$gpunb_python" -ISc 'import sys; sys.exit(sys.version_info < (3, 6))' 2>/dev/null && return
    done
    gpunb_python=
    return 1
}

# gpunb_serve_files MARK FOLDER: the modules come first on standard input, as a line of JSON.
gpunb_serve_files() {
    exec "$gpunb_python" -ISc '# gpunb push or pull
import json, sys, types
for name, text in json.loads(sys.stdin.buffer.readline().decode()):
    module = sys.modules[name] = types.ModuleType(name)
    module.__package__, module.__path__ = name.partition(".")[0], []
    exec(compile(text, name, "exec"), vars(module))
module.main()' "$@" 2>&1
}
