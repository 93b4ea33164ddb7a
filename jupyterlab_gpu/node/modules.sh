# shellcheck shell=bash
# Searches the site's modules.

# gpunb_modules_like PATTERN: the newest version of each, up to a dozen.
gpunb_modules_like() {
    type module >/dev/null 2>&1 || return 0
    module -t avail 2>&1 | sed 's/[( ].*//' | grep -v '[:/]$' | grep -iE "$1" | LC_ALL=C sort -rV |
        awk '{ name = $0; sub("/[^/]*$", "", name) } !seen[name]++' | head -n 12
}
