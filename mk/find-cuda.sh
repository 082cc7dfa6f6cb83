#!/bin/sh
# Usage: find-cuda.sh FOLDER...
# Prints the root, header folder and library folder of the first CUDA 12 or 13 toolkit among the
# folders. One that has nvcc is preferred to one that has only headers.
machine=$(uname -m)
headers_only=

for root in "$@"; do
    # NVIDIA's installers and Debian, then conda.
    for base in "$root" "$root/targets/$machine-linux" "$root/targets/sbsa-linux"; do
        grep -q -s -E '^#define CUDA_VERSION 1[23]' "$base/include/cuda.h" || continue
        for libraries in "$base/lib/$machine-linux-gnu" "$base/lib64" "$base/lib"; do
            [ -e "$libraries/libcudart.so" ] && break
        done
        found="$root $base/include $libraries"
        if [ -x "$root/bin/nvcc" ]; then
            echo "$found"
            exit
        fi
        headers_only=${headers_only:-$found}
    done
done
echo "$headers_only"
