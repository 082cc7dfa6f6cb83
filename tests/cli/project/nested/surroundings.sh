#!/bin/sh
[ "$1|$2|$3|$LIST" = 'a;b||c d|a:b' ] && [ "$4" = "$FOLDER" ] &&
    [ "$(pwd -P)" = "$(readlink -f "$4")" ]
