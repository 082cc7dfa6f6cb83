#!/usr/bin/env bash
# Usage: demo.sh STREAMSAN SUITE_FOLDER gpu|standin      (`make demo` builds them and runs this)
# Shows the checker on the kernel suite. Exits 0 only if every step ends as it says it will.
set -u

streamsan=$1 folder=$2 device=$3
surprises=0
log=$(mktemp) || exit
trap 'rm -f "$log"' EXIT
unset STREAMSAN_OPTIONS
export STANDIN_QUIET=1 # said once below, and by the suite

bold='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then bold=$'\e[1m' plain=$'\e[0m'; fi

# Usage: chapter TITLE LINE...
chapter() {
    printf '\n%s%s%s\n' "$bold" "$1" "$plain"
    printf '%s\n' "${@:2}"
}

# Usage: step STATUSES PATTERN ARGUMENT...
# Runs streamsan, which must exit with one of STATUSES, parted by |, and write a --json result that
# matches PATTERN.
step() {
    local expected=$1 pattern=$2 argument status
    shift 2
    printf '\n%s$ streamsan' "$bold"
    for argument; do
        if [[ $argument == *' '* ]]; then printf " '%s'" "$argument"; else printf ' %s' "$argument"; fi
    done
    printf '%s\n' "$plain"
    : >"$log"
    if [ "$1" = compare ]; then set -- compare --json="$log" "${@:2}"; else set -- --json="$log" "$@"; fi
    "$streamsan" "$@" 2>&1
    status=$?
    if ! [[ $status =~ ^($expected)$ ]] || ! tr -d ' \n' <"$log" | grep -qE "$pattern"; then
        echo "demo: UNEXPECTED: wanted status $expected and a result with $pattern; got status $status"
        surprises=$((surprises + 1))
    fi
}

streamsan=$(realpath "$streamsan") && cd "$folder" || exit

if [ "$device" = gpu ]; then
    chapter 'streamsan on the kernel suite, on the GPU' \
        'Each job is checked against a CPU reference.'
else
    chapter 'streamsan on the kernel suite, on the CUDA stand-in' \
        'The stand-in takes the same calls as a GPU but executes no kernel,' \
        'so the findings are real and the results of the jobs go unverified.'
fi
echo "The two builds are in $folder."

chapter '1. A correct program is clean in both builds' \
    'Five jobs run on three threads: on the default stream, a blocking and a non-blocking one.'
for build in legacy per-thread; do
    step 0 '"findings":\[\]' --expect=$build -- $build/suite
done

chapter '2. A planted fault is reported at its source line' \
    'The suite passes stream 0 to a library that was built for the other default stream.' \
    'The results stay right, so its own checks notice nothing.'
for build in legacy per-thread; do
    step 66 '"kind":"wrong-stream".*codec\.cu' \
        --expect=$build -- $build/suite --job=decompress --plant=foreign-library
done

chapter '3. --thorough gives CI a verdict' \
    'It guards host pages and records what kernels really touch. The correct suite stays silent,' \
    'and a staging buffer that is reused too soon is caught at the line that writes it.'
step 0 '"findings":\[\]' --thorough -- per-thread/suite
step 66 '"kind":"host-buffer"' --thorough -- legacy/suite --job=concat --plant=recycled-staging
if [ "$device" = gpu ] && grep -qE '"recorded_launches": *[1-9]' "$log"; then
    printf '\n%s\n' 'By default this race with a kernel is only a warning. Recorded, it is an error.'
    # A recorded kernel is slow, so the race may spoil the result, and the suite's own status is kept.
    step '66|1' '"kind":"race".*read_quantiles' \
        --thorough -- per-thread/suite --job=quantiles --plant=blocking-read
else
    echo
    echo "The notes say that no kernel was recorded: that needs a GPU and NVIDIA's Sanitizer API."
    echo 'With both, --thorough also makes the race of the next step an error.'
fi

chapter '4. Legacy against per-thread' \
    "A blocking cudaMemcpy reads a kernel's result. The legacy stream waits for that kernel;" \
    'a per-thread stream does not. The two builds should differ by this race.'
step 66 '"kind":"race".*read_quantiles' compare \
    --legacy 'legacy/suite --plant=blocking-read' --per-thread 'per-thread/suite --plant=blocking-read'

if [ "$surprises" -ne 0 ]; then
    printf '\ndemo: %d of the steps did not go as expected\n' "$surprises"
    exit 1
fi
