#!/usr/bin/env bash
# Usage: run-tests.sh PROGRAM...
# Runs test programs side by side, each with its output in PROGRAM.log, and ends with the totals.
# TEST_JOBS, TEST_TIMEOUT (seconds per program) and TEST_ARGS (greatest's options) adjust it.
set -u

count() {
    local outcome=$1
    shift
    cat "$@" | grep -a -c "^$outcome "
}

# Prints each failure after what its test logged, then the skips by reason.
show_details() {
    awk '!/^(PASS|SKIP|FAIL) / { logged = logged "  " $0 "\n"; next }
         { sub(/ \([0-9]+ ticks, [0-9.]+ sec\)$/, "") }
         $1 == "FAIL" { print logged "  " $0 }
         $1 == "SKIP" { sub(/^[^:]*: /, ""); skips[$0]++ }
         { logged = "" }
         END { for (reason in skips) print "  skipped " skips[reason] ": " reason }' "$1"
}

# Names what went wrong with a program as a whole, if its own result lines do not tell.
unreported_fault() {
    local status=$1 log=$2
    if [ "$status" -eq 124 ]; then
        echo "timed out"
    elif [ "$status" -gt 128 ]; then
        echo "killed by SIG$(kill -l "$status")"
    elif ! grep -a -q '^Pass: ' "$log"; then
        echo "ended early with status $status"
    elif [ "$status" -ne 0 ] && ! grep -a -q '^FAIL ' "$log"; then
        echo "exited with status $status"
    elif [ -z "${TEST_ARGS:-}" ] && ! grep -a -q -E '^(PASS|SKIP|FAIL) ' "$log"; then
        echo "ran no test"
    fi
}

run_one() {
    local program=$1 log=$1.log arguments fault
    read -r -a arguments <<<"${TEST_ARGS:-}"
    { timeout --foreground -k 10 "${TEST_TIMEOUT:-1200}" "$program" -v "${arguments[@]}"; } </dev/null >"$log" 2>&1
    fault=$(unreported_fault $? "$log")
    [ -z "$fault" ] || printf '\nFAIL %s: %s; see %s\n' "${program##*/}" "$fault" "$log" >>"$log"
    local summary
    summary=$(
        printf '%-28s %3d passed, %d failed, %d skipped (%d s)\n' "${program##*/}" \
            "$(count PASS "$log")" "$(count FAIL "$log")" "$(count SKIP "$log")" "$SECONDS"
        show_details "$log"
    )
    { flock 9 && printf '%s\n' "$summary"; } 9<"$0"
}

if [ "${1:-}" = --one ]; then
    run_one "$2"
    exit
fi
if [ $# -eq 0 ]; then
    echo "usage: $0 PROGRAM..." >&2
    exit 2
fi

# Tests choose the checker's options, and start their own make.
unset STREAMSAN_OPTIONS STREAMSAN_LAUNCHER_OPTIONS MAKEFLAGS MAKELEVEL MFLAGS
logs=("${@/%/.log}")
rm -f "${logs[@]}"
printf '%s\0' "$@" | xargs -0 -n 1 -P "${TEST_JOBS:-$(nproc)}" "$0" --one || exit 2
failed=$(count FAIL "${logs[@]}")
echo "$(count PASS "${logs[@]}") passed, $failed failed, $(count SKIP "${logs[@]}") skipped"
[ "$failed" -eq 0 ]
