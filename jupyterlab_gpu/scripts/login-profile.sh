# shellcheck shell=bash
# Sourced at top level, to get what a login shell has (`module`, the scheduler's commands) without
# what its start-up files may also do: print, read, replace the shell, or change how it behaves.

gpunb_plain_shell() {
    set +aefuvxC +o pipefail +o posix
    shopt -u nullglob failglob dotglob expand_aliases
    export -n SHELLOPTS BASHOPTS
    unset CDPATH GLOBIGNORE TAR_OPTIONS
    unset -f exec cd ls cat cp mv rm mkdir tail grep sed
    trap - EXIT ERR DEBUG
    IFS=$' \t\n'
}

gpunb_plain_shell
if [[ -z ${gpunb_skip_profile-} ]]; then
    gpunb_path=$PATH gpunb_folder=$PWD gpunb_arguments=("$@")
    set --
    # People who cannot change their shell end their profile with `exec zsh`.
    # shellcheck disable=SC2329
    exec() { :; }
    for gpunb_profile in ~/.bash_profile ~/.bash_login ~/.profile; do
        [[ -r $gpunb_profile ]] && break
    done
    for gpunb_profile in /etc/profile "$gpunb_profile"; do
        # shellcheck source=/dev/null
        [[ ! -r $gpunb_profile ]] || . "$gpunb_profile" </dev/null >/dev/null || :
        set +eu
    done
    gpunb_plain_shell
    set -- "${gpunb_arguments[@]}"
    cd "$gpunb_folder" || :
    # Debian's profile resets PATH, which loses what the site's job set-up or tcsh had put there.
    # It is split without a here-string, which bash before 5.1 writes to a /tmp that may be full.
    while [[ $gpunb_path ]]; do
        gpunb_folder=${gpunb_path%%:*}
        gpunb_path=${gpunb_path:${#gpunb_folder}+1}
        [[ :$PATH: == *":$gpunb_folder:"* ]] || PATH=$PATH:$gpunb_folder
    done
fi
