#!/usr/bin/env bash
# Usage: bundle.sh CONDA_FOLDER PREFIX
# Copies the libraries that streamsan loads, with those they need, to PREFIX/lib/streamsan, and
# their licences to PREFIX/share/doc/streamsan/licenses.
set -eu

source=$1
target=$2/lib/streamsan
licenses=$2/share/doc/streamsan/licenses
patchelf=$source/bin/patchelf
declare -A copied

json_string() {
    sed -n -E "s/^ *\"$1\": *\"([^\"]*)\".*/\1/p" "$2" | head -n 1
}

copy_license() {
    local record package
    record=$(grep -l -F "\"$1\"" "$source"/conda-meta/*.json | head -n 1)
    package=$(basename "$record" .json)
    mkdir -p "$licenses/$package"
    cp -R "$(json_string extracted_package_dir "$record")"/info/licenses/. "$licenses/$package"
}

# The loader reuses any library of the same name, so our copy of libz.so.1 would replace the one
# that the checked program loads later. Indirect dependencies get a name of their own.
copy_library() {
    local name=$1 copy=$target/$2 needed
    [ -z "${copied[$name]:-}" ] || return 0
    copied[$name]=yes
    install -m 755 "$source/lib/$name" "$copy"
    copy_license "lib/$name"
    "$patchelf" --set-soname "$2" "$copy"
    "$patchelf" --set-rpath "\$ORIGIN" "$copy"
    for needed in $("$patchelf" --print-needed "$copy"); do
        if [ ! -e "$source/lib/$needed" ] || [ "$needed" = libgcc_s.so.1 ]; then continue; fi
        "$patchelf" --replace-needed "$needed" "streamsan-$needed" "$copy"
        copy_library "$needed" "streamsan-$needed"
    done
}

rm -rf "$licenses"
mkdir -p "$target"
for library in libjansson.so.4 libunwind.so.8 libdw.so.1; do
    copy_library "$library" "$library"
done
copy_license include/xxhash.h
cat >"$licenses/README" <<'END'
The libraries in lib/streamsan are the conda-forge packages named by the folders here, changed only
in their sonames and search paths, and may be replaced by other builds. Each package's recipe, at
https://github.com/conda-forge/NAME-feedstock, names its source. elfutils is under the GNU LGPL
version 3, which extends the GNU GPL version 3: https://www.gnu.org/licenses/gpl-3.0.txt
END
