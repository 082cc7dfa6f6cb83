# shellcheck shell=bash
# The probes that deps.txt uses. They compile and run real programs, so that whatever CPATH,
# LIBRARY_PATH, LD_LIBRARY_PATH, CPPFLAGS or LDFLAGS supply counts as present.

on_path() {
    command -v "$1" >/dev/null
}

is_version() {
    CONDA_PREFIX=$DEPS/node PATH=$DEPS/lint/bin:$DEPS/node/bin:$PATH "$1" --version | grep -q -w -F "$2"
}

# Usage: build_source OUTPUT FLAG... <SOURCE
build_source() {
    local output=$1 command
    shift
    read -r -a command <<<"$CC ${CPPFLAGS:-} ${LDFLAGS:-}"
    "${command[@]}" -idirafter "$LIBRARIES/include" -L"$LIBRARIES/lib" -x c - "$@" \
        -o "$output"
}

compiles() {
    printf '#include <%s>\nint main(void) { return 0; }\n' "$1" | build_source /dev/null "${@:2}"
}

loads() {
    [ ! -e "$LIBRARIES/lib/$1" ] || return 0
    local program status
    program=$(mktemp) || return
    printf '#include <dlfcn.h>\nint main(void) { return !dlopen("%s", RTLD_LAZY); }\n' "$1" |
        build_source "$program" -ldl && "$program"
    status=$?
    rm -f "$program"
    return "$status"
}

has_cuda_headers() {
    printf '%s\n' '#include <cuda.h>' '#include <cuda_runtime_api.h>' \
        '_Static_assert(CUDA_VERSION >= 12000, ""); int main(void) { return 0; }' |
        build_source /dev/null -I"$CUDA_INCLUDE" -idirafter "$(fetched_cuda include)"
}

has_cuda_toolkit() {
    [ -x "$DEPS/cuda/bin/nvcc" ] || { has_cuda_headers && "$NVCC" --version; }
}

has_cuda_12_runtime() {
    compgen -G "$CUDA_LIB/libcudart.so.12" || compgen -G "$DEPS/cuda12/lib/libcudart.so.12"
}

has_sanitizer_api() {
    [ -e "$SANITIZER_HOME/include/sanitizer.h" ] || [ -d "$DEPS/sanitizer/compute-sanitizer" ]
}

has_chromium() {
    chromium --version || chromium-browser --version || google-chrome --version
}

has_libfuzzer() {
    echo 'int LLVMFuzzerTestOneInput(void) { return 0; }' |
        CC=${FUZZ_CC:-clang} build_source /dev/null -fsanitize=fuzzer,address,undefined
}

fetched_cuda() {
    echo "$DEPS"/cuda/targets/*/"$1"
}
