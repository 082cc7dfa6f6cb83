#!/usr/bin/env bash
# Usage: run.sh BUILD DEPS FILE [-v] [-t WORD]
# Runs one file of tests with pytest, taking the options that the C test programs take.
export TEST_BUILD=$1 TEST_DEPS=$2
file=$3 python=$2/python/bin/python
shift 3
while getopts vt: option; do
    [ "$option" != t ] || word=$OPTARG
done

if [ ! -x "$python" ]; then
    echo "SKIP ${file##*/}: needs the Python tools from \`make deps GOAL=wheel\`"
    echo "Pass: 0, fail: 0, skip: 1."
    exit
fi
exec "$python" -B -m pytest -p no:cacheprovider -qq --tb=short -k "${word:-}" "$file"
