#!/usr/bin/env bash
# Usage: install.sh install PREFIX BUILD | uninstall PREFIX
# Installing lists its files in a manifest, and uninstalling removes exactly those.
set -eu
shopt -s nullglob
umask 022

prefix=$2
documents=share/doc/streamsan
manifest=$prefix/$documents/installed-files.txt

# `install` unlinks the old file first, so programs that have it loaded keep running.
put() {
    local mode=644
    [ ! -x "$1" ] || mode=755
    install -D -m "$mode" "$1" "$prefix/$2"
    echo "$2" >>"$manifest"
}

install_files() {
    local build=$1 file
    [ ! -e "$manifest" ] || uninstall_files
    mkdir -p "$prefix/$documents"
    while IFS= read -r file; do
        put "$build/$file" "$file"
    done < <(cd "$build" && find bin/streamsan* lib/*.so lib/streamsan* lib/cmake/streamsan* \
        lib/pkgconfig/*.pc include/* share/* -not -type d | sort)
    for file in LICENSE README* docs/*.md docs/*.png; do
        put "$file" "$documents/$file"
    done
}

uninstall_files() {
    local file
    while IFS= read -r file; do
        rm -f "$prefix/$file"
    done <"$manifest"
    rm "$manifest"
    for file in lib/streamsan lib/cmake/streamsan share/streamsan "$documents"; do
        [ ! -d "$prefix/$file" ] || find "$prefix/$file" -type d -empty -delete
    done
}

if [ "$1" = install ]; then
    install_files "$3"
    echo "installed streamsan in $prefix"
elif [ -e "$manifest" ]; then
    uninstall_files
    echo "removed streamsan from $prefix"
else
    echo "streamsan is not installed in $prefix; give the PREFIX and DESTDIR used to install it" >&2
    exit 1
fi
