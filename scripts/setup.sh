# shellcheck shell=bash
# Sourced by the scripts beside it: gets a fresh checkout ready, asking before it touches the system.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv
CLUSTER_PACKAGES=(
    openssh-server openssh-client slurmctld slurmd slurm-client munge gridengine-master
    gridengine-exec gridengine-client lmod iproute2 nftables procps tcsh zsh fish python3
    chromium-headless-shell acl ca-certificates gcc libc6-dev libpam-oath python3-venv
    slurmdbd mariadb-server bindfs patchelf rsync
)
# shellcheck disable=SC2034
DESKTOP_PACKAGES=(libnotify-bin libglib2.0-bin dunst xvfb dbus-daemon)

say() { echo "$*" >&2; }

can_be_root() { [[ $EUID == 0 ]] || command -v sudo >/dev/null; }

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo -E env PATH="$PATH" "$@"; fi
}

# agreed QUESTION
agreed() {
    local answer
    [[ -z ${CI-} ]] || return 0
    [[ -t 0 ]] && read -rp "$1 [y/N] " answer && [[ $answer == [Yy]* ]]
}

# apt_install WHY PACKAGE...
apt_install() {
    local why=$1 package missing=()
    shift
    command -v apt-get >/dev/null || return
    for package; do
        dpkg-query -Wf '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    can_be_root && agreed "$why Install ${missing[*]}?" && as_root apt-get update -qq >&2 &&
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# make_venv [EXTRA]: installs the checkout into .venv, again when what it copied has changed.
make_venv() {
    local stamp=$VENV/installed${1:+-$1} copied
    copied=$(cat "$ROOT"/{pyproject.toml,labextension/package.json,schema/plugin.json})
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
        say "gpunb needs Python 3.10 or newer as python3."
        exit 1
    fi
    if [[ ! -x $VENV/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null ||
            apt_install "This Python cannot make virtual environments." python3-venv ||
            { say "Install your system's python3-venv package, then try again." && exit 1; }
        python3 -m venv "$VENV"
    fi
    if [[ ! -f $stamp || $(<"$stamp") != "$copied" ]]; then
        say "Installing into $VENV..."
        "$VENV/bin/pip" install --quiet --no-compile --editable "$ROOT${1:+[$1]}" >&2
        # Optional, and importing it is half of the time that each Jupyter takes to start.
        [[ ${1-} != test ]] || "$VENV/bin/pip" uninstall --quiet --yes rfc3987-syntax >&2
        echo "$copied" >"$stamp"
    fi
}

# Puts a Node that can build the sidebar on PATH, and installs what package-lock.json names.
prepare_node() {
    PATH=$VENV/node/bin:$PATH
    if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(+(a * 100 + +b < 2019))' 2>/dev/null ||
        ! command -v npm >/dev/null; then
        say "Installing Node from conda-forge into $VENV/node..."
        (cd "$ROOT" && "$VENV/bin/python" -m tests.conda_forge "$VENV/node" nodejs=22)
    fi
    if ! cmp -s "$ROOT/package-lock.json" "$ROOT/node_modules/.installed"; then
        (cd "$ROOT" && npm ci --silent --ignore-scripts && cp package-lock.json node_modules/.installed)
    fi
}

# Succeeds if the test cluster can run here, and otherwise leaves the reason in $NO_CLUSTER.
# shellcheck disable=SC2034
prepare_cluster() {
    if ! command -v apt-get >/dev/null; then
        NO_CLUSTER="its packages are Debian's, and this system has no apt-get"
    elif ! can_be_root; then
        NO_CLUSTER="it needs root or sudo"
    elif ! apt_install "The test cluster needs sshd, Slurm and Grid Engine. Debian also enables \
them as services, so a virtual machine is the best place." "${CLUSTER_PACKAGES[@]}"; then
        NO_CLUSTER="its packages were not installed (answer y on a terminal, or set CI=true)"
    elif ! as_root unshare --mount --net --pid --fork true; then
        NO_CLUSTER="root cannot make namespaces here"
    else
        return 0
    fi
    return 1
}
