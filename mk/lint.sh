#!/usr/bin/env bash
# Usage: lint.sh [PATH...] -- PREPROCESSOR_FLAGS...   run every linter on the files under PATH
#        lint.sh --format [PATH...]                   rewrite them in the project's layout
set -u

paths=()
mode=check
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    if [ "$1" = --format ]; then mode=format; else paths+=("$1"); fi
    shift
done
flags=("${@:2}")
status=0

# Usage: each PATTERN BATCH_SIZE COMMAND...   with a size of 1, {} in COMMAND is the file
each() {
    local pattern=$1 batch=$2 files
    shift 2
    files=$(git ls-files --cached --others --exclude-standard -- "${paths[@]}" | grep -E "$pattern") ||
        return 0
    echo "lint: $1 ($(wc -l <<<"$files") files)"
    if ! command -v "$1" >/dev/null; then
        echo "lint: $1 is not installed; see docs/development.md" >&2
        status=1
        return
    fi
    local grouping=(-n "$batch")
    [ "$batch" -gt 1 ] || grouping=(-I {})
    xargs -d '\n' -P "$(nproc)" "${grouping[@]}" "$@" <<<"$files" 2>&1 |
        grep -v -E '^([0-9]+ warnings? generated\.|All checks passed!|Checked [0-9]+ files? .*)$'
    [ "${PIPESTATUS[0]}" -eq 0 ] || status=1
}

for path in "${paths[@]}"; do
    [ -e "$path" ] || { echo "lint: no such file: $path" >&2 && exit 2; }
done
git rev-parse --git-dir >/dev/null || exit 2

sources='\.(c|h|cu|cuh|cpp|hpp)$'
web='\.(js|css)$'
if [ "$mode" = format ]; then
    each "$sources" 100 clang-format -i
    each '\.py$' 100 ruff format --quiet
    each "$web" 100 biome format --write
    exit "$status"
fi

[ ${#paths[@]} -gt 0 ] || mk/layers.sh "${flags[@]}" || status=1
each "$sources" 100 clang-format --dry-run --Werror
each '(\.sh|^\.ci/run)$' 100 shellcheck --external-sources
each '\.py$' 100 ruff check --quiet
each '\.py$' 100 ruff format --quiet --diff
each '^python/.*\.py$' 1000 mypy --no-error-summary
each "$web" 100 biome check --error-on-warnings
# The page's scripts are joined into one, so their types are checked together.
each '^src/cli/page/.*\.js$' 1000 tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals \
    --noUnusedParameters --target es2022
for file in ${UNBUILDABLE:-}; do
    echo "lint: not compiling $file, whose headers are not installed"
    paths+=(":(exclude)$file")
done
each '\.c$' 1 "${CC:-cc}" -std=gnu11 -O2 -Wall -Wextra -Wconversion -Werror "${flags[@]}" \
    -S -o /dev/null {}
# conda-forge's clang-tidy would read the headers of a sysroot of its own.
sysroot=$("${CC:-cc}" -print-sysroot)
each '\.c$' 1 clang-tidy --quiet {} -- -std=gnu11 --sysroot="${sysroot:-/}" "${flags[@]}"
exit "$status"
