#!/usr/bin/env bash
# Usage: seal-dist.sh TOOLS STAGE
# Cuts a staged tarball's ties to this machine, and fails if a binary needs a glibc after 2.28.
set -eu

tools=$1 stage=$2

while IFS= read -r file; do
    "$tools/bin/readelf" -h "$file" >/dev/null 2>&1 || continue
    # conda-forge's compiler adds its own folder to every search path; none in .deps/ may stay.
    search_path=$("$tools/bin/patchelf" --print-rpath "$file" | tr : '\n' | grep -v -F "$(dirname "$tools")" | paste -s -d :)
    tag=()
    if "$tools/bin/readelf" -d "$file" | grep -q -F '(RPATH)'; then tag=(--force-rpath); fi
    "$tools/bin/patchelf" --remove-rpath "$file"
    [ -z "$search_path" ] || "$tools/bin/patchelf" "${tag[@]}" --set-rpath "$search_path" "$file"

    newest=$({ echo GLIBC_2.28 && "$tools/bin/readelf" -V "$file"; } | grep -o 'GLIBC_[0-9.]\+' | sort -V | tail -n 1)
    if [ "$newest" != GLIBC_2.28 ]; then
        echo "$file needs $newest; the tarball must run on glibc 2.28" >&2
        exit 1
    fi
done < <(find "$stage/bin" "$stage/lib" -type f)
