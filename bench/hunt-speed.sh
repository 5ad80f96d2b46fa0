#!/usr/bin/env bash
# What steered runs of a correct program cost in real runtimes, in CPU time, against the same QEMU
# run bare: outside farm, with free threads. A hunt starts with no profile, and its time includes
# learning and farm's own.
#   RUNTIMES='cpython mono openjdk coreclr'    RUNS=100  of each hunt    BARE=5  bare runs
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=races/runtimes.sh
. "$(dirname "$0")/races/runtimes.sh"
: "${RUNS:=100}" "${BARE:=5}"
export FARM_TEST_TIMEOUT=3600
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
qemu=$(farm setup --json | jq -r '.emulators["x86-64"]')

# cpu_seconds COMMAND...
cpu_seconds() {
    local TIMEFORMAT='%3U %3S'
    { time "$@" >/dev/null 2>&3; } 3>&2 2>took
    awk '{ print $1 + $2 }' took
}

bare_runs() {
    for _ in $(seq "$BARE"); do timeout -s KILL 600 env -i "${runtime_env[@]}" "$qemu" "${command[@]}"; done
}

# The mean of the runs that `repro` would make with no warm emulator and no snapshot.
cold_seconds() {
    env "${runtime_env[@]}" COLD=1 PASS_ENV="${runtime_env[*]%%=*}" "$FARM_HELPERS/bench/replay" x86-64 / "$BARE" "${command[@]}" |
        awk '$1 == "steered" { sum += $3; runs++ } END { print sum / runs / 1000 }'
}

library double_fetch -DFIXED
printf '%-8s %10s %18s %14s %20s %12s\n' '' 'bare run' 'run from the start' 'run of a hunt' 'runs for a bare one' 'plain runs'
for runtime in $RUNTIMES; do
    prepare "$runtime"
    bare=$(cpu_seconds bare_runs)
    cold=$(cold_seconds)
    hunted=$(cpu_seconds hunt --runs "$RUNS" -- "${command[@]}")
    holds ".passed == $RUNS"
    plain=$(sqlite3 .farm/farm.db 'SELECT total(cpu) FILTER (WHERE NOT stalls) / total(cpu) FROM counts')
    echo "$runtime $bare $BARE $cold $hunted $RUNS $plain" | awk '{
        bare = $2 / $3; run = $5 / $6
        printf "%-8s %7.0f ms %17.2fx %11.0f ms %19.1fx %11.1f%%\n", $1, 1000 * bare, $4 / bare, 1000 * run, bare / run, 100 * $7 }'
done
