# shellcheck shell=sh
# Says why a command cannot be run, which the shell's own words for a failed `exec` do not.

gpunb_is_on_path() (
    IFS=:
    set -f
    for folder in $PATH ''; do
        [ -n "$folder" ] || case :$PATH: in *::*) folder=. ;; *) continue ;; esac
        [ -f "$folder/$1" ] && [ -x "$folder/$1" ] && exit 0
    done
    exit 1
)

# gpunb_require_program NAME: exits as a shell would. A slip in `gpunb shell` must not end the
# session, so this is no gpunb_fail. Each message is one line, which a batch job's ending quotes.
gpunb_require_program() {
    case $1 in
    */*)
        [ -d "$1" ] && gpunb_cannot_run 126 "'$1' is a folder. Name a program in it."
        [ -x "$1" ] && return
        [ -e "$1" ] && gpunb_cannot_run 126 \
            "'$1' is not executable. Put its interpreter, such as python, first, or use chmod +x."
        ;;
    *) gpunb_is_on_path "$1" && return ;;
    esac
    case $1 in
    *[[:space:]]*) set -- "$1" "Give its words apart, or put sh -c before a whole command line." ;;
    */*) set -- "$1" "Check its path, which is from $PWD." ;;
    *) if [ -f "$1" ]; then
        set -- "$1" "To run the file of that name, put its interpreter or ./ first."
    else
        set -- "$1" "Check its name, or start the job with the --module, --conda or --venv that has it."
    fi ;;
    esac
    gpunb_cannot_run 127 "there is no program '$1' in the job's environment. $2"
}

gpunb_cannot_run() {
    printf 'gpunb: %s\n' "$2" >&2
    exit "$1"
}
