#!/usr/bin/env bash
# Usage: layers.sh PREPROCESSOR_FLAGS...
# Refuses an include that points up the layers, and headers that cannot be included together.
set -u

# A folder may include itself and those before it.
layers='src/support src/finding src/options src/output src/stack src/report src/model src/policy
        src/checks src/engine src/cli interpose'

files() {
    git ls-files --cached --others --exclude-standard -- "$@"
}

check_includes() {
    # shellcheck disable=SC2016 # the quoted text is awk's
    files src/\*.{c,h,def} interpose/\*.{c,h,def} | xargs -d '\n' awk -v layers="$layers" '
        function rank(path,    i) {
            for (i = 1; i <= count; i++)
                if (index(path, names[i] "/") == 1)
                    return i
            return 0
        }
        function refuse(cause) { print FILENAME ":" FNR ": " cause; failed = 1 }
        BEGIN { count = split(layers, names) }
        FNR == 1 && !rank(FILENAME) { refuse("its folder is not listed in mk/layers.sh") }
        /^# *include "/ && rank(FILENAME) {
            split($0, quoted, "\"")
            if (rank(quoted[2]) > rank(FILENAME))
                refuse(names[rank(FILENAME)] " may not include " quoted[2] ", a later layer")
        }
        END { exit failed }'
}

# In both orders, since a macro harms only what comes after it. A header with no guard is a
# table that its users expand, and is left out.
check_headers() {
    local order
    for order in cat tac; do
        files 'src/*.h' 'interpose/*.h' 'include/*.h' |
            xargs -d '\n' grep -l '^#pragma once\|^#ifndef STREAMSAN_H' | "$order" |
            sed 's/.*/#include "&"/' |
            "${CC:-cc}" -std=gnu11 -Werror "$@" -fsyntax-only -x c - || return 1
    done
}

echo "lint: layers and headers"
status=0
check_includes || status=1
check_headers "$@" || status=1
exit "$status"
