#!/bin/sh
# shellcheck disable=SC2016 # ${...} and $ENV{...} are for CMake to expand
# Runs a build tree's tests under streamsan. See streamsan-ctest --help.
#
# ctest runs in a temporary folder whose one test file includes the real tree's, with each test's
# command wrapped. So the tree is never written to, and ctest's own scheduling stays as it is.

fail() {
    printf 'streamsan-ctest: %s\n' "$1" >&2
    exit 2
}

# Makes the folder $1, in which ctest finds the tests of the tree $2. $3 is a line to run first.
make_stand_in_tree() {
    mkdir -p "$1/Testing/Temporary" || exit 2
    printf '%s\n' "$3" 'subdirs("$ENV{STREAMSAN_CTEST_TREE}")' \
        'if("${CTEST_RESOURCE_SPEC_FILE}" MATCHES "^[^/]")' \
        '  string(PREPEND CTEST_RESOURCE_SPEC_FILE "$ENV{STREAMSAN_CTEST_TREE}/")' \
        'endif()' >"$1/CTestTestfile.cmake" || exit 2
    for file in CTestCustom.cmake CTestCustom.ctest Testing/Temporary/CTestCostData.txt \
        Testing/Temporary/LastTestsFailed.log; do
        [ ! -f "$2/$file" ] || cp "$2/$file" "$1/$file"
    done
    # It holds the default timeout, but its BuildDirectory would send ctest back to the real tree.
    for file in DartConfiguration.tcl CTestConfiguration.ini; do
        [ ! -f "$2/$file" ] || sed '/^BuildDirectory:/d' "$2/$file" >"$1/$file"
    done
}

# Lists the tests of the tree $2 in $1.json.
list_tests() {
    listed=$(readlink -f -- "$2")
    make_stand_in_tree "$1" "$listed" ''
    STREAMSAN_CTEST_TREE=$listed "$ctest" --test-dir "$1" --show-only=json-v1 \
        ${configuration:+-C "$configuration"} >"$1.json" || fail "ctest cannot list $listed"
}

# An older ctest would run the preset's own tree, where nothing is wrapped.
require_preset_support() {
    case $("$ctest" --version) in
    'ctest version 3.'[12][0-9].*)
        fail "--preset needs ctest 3.30 or later. Leave it out, or run: streamsan -- ctest --preset NAME"
        ;;
    esac
}

self=$(readlink -f -- "$0") || fail "cannot tell where this script is"
streamsan=${self%/*}/streamsan
wrap=${self%/*}/../lib/cmake/streamsan/streamsan-wrap-tests.cmake
ctest=${CTEST:-ctest}
for file in "$streamsan" "$wrap"; do
    [ -f "$file" ] || fail "cannot find $file; keep bin/ and lib/ side by side"
done

workspace=$(mktemp -d "${TMPDIR:-/tmp}/streamsan-ctest.XXXXXX") ||
    fail "cannot make a temporary folder; set TMPDIR"
workspace=$(readlink -f -- "$workspace")
trap 'rm -rf -- "$workspace"' EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

"$streamsan" ctest-setup "$workspace" "$@" || exit
[ -f "$workspace/options" ] || exit 0 # it was --help or --version
command -v "$ctest" >/dev/null || fail "cannot find $ctest; install CMake 3.20 or later, or set CTEST"
tree=$(readlink -f -- "$workspace/tree")

# Keep ctest's arguments, but for --test-dir. Paths that ctest takes from the tree still lead there.
# What follows a second -- is for the tests.
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    shift
done
[ $# -eq 0 ] || shift
configuration=
previous=
for argument; do
    shift
    if [ "$previous" = -- ]; then
        set -- "$@" "$argument"
        continue
    fi
    case $argument in
    --test-dir=* | --build-dir=*) continue ;;
    --build-dir) argument=--test-dir ;;
    --build-config=* | --output-junit=* | --resource-spec-file=* | --*-from-file=*)
        previous=${argument%%=*}
        argument=${argument#*=}
        set -- "$@" "$previous"
        ;;
    --preset | --preset=*) require_preset_support ;;
    -C?*) configuration=${argument#-C} ;;
    esac
    case $previous in
    -C | --build-config) configuration=$argument ;;
    --output-junit | --resource-spec-file | --*-from-file)
        [ "$argument" != "${argument#/}" ] || argument=$tree/$argument
        ;;
    esac
    [ "$previous" = --test-dir ] || [ "$argument" = --test-dir ] || set -- "$@" "$argument"
    previous=$argument
done

if [ -e "$workspace/legacy-tree" ]; then
    list_tests "$workspace/legacy" "$workspace/legacy-tree"
    list_tests "$workspace/per-thread" "$tree"
fi

make_stand_in_tree "$workspace/run" "$tree" 'include("$ENV{STREAMSAN_CTEST_WRAP}")
streamsan_wrap_all_tests("$ENV{STREAMSAN_CTEST_COMMAND}" "$ENV{STREAMSAN_CTEST_WORKSPACE}")'
export STREAMSAN_CTEST_TREE="$tree" STREAMSAN_CTEST_WRAP="$wrap" \
    STREAMSAN_CTEST_COMMAND="$streamsan" STREAMSAN_CTEST_WORKSPACE="$workspace"
# A shell cannot pass a signal on to the command that it waits for. This step removes the workspace.
exec "$streamsan" ctest-run "$workspace" -- "$ctest" --test-dir "$workspace/run" "$@"
