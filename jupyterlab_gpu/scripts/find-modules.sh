# shellcheck shell=bash
# Searches the site's modules.

# gpunb_modules_like WORDS: the newest version of each whose name has one, up to a dozen. Names that
# begin with one come first, and versions do not count: half of a site's end in -Python-3.11.
gpunb_modules_like() {
    type module >/dev/null 2>&1 || return 0
    module -t avail 2>&1 | sed 's/[( ].*//' | grep -v '[:/]$' | LC_ALL=C sort -rV | awk -v words="$1" '
        { name = tolower($0); sub("/[^/]*$", "", name) }
        name !~ words || seen[name]++ { next }
        name ~ "(^|/)(ana|mini|py)?(" words ")(lab|[0-9])?(/|$)" { print; next }
        { others = others $0 "\n" }
        END { printf "%s", others }' | head -n 12
}
