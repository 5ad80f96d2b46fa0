#!/usr/bin/env bash
# What steered runs of a correct program cost in real runtimes, in CPU time, against the same QEMU
# run bare: outside farm, with free threads. A hunt starts with no profile, and its time includes
# learning and farm's own. Scouts count as no runs, so the ratio is also given without their time.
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
printf '%-8s %9s %15s %15s %15s %15s %11s\n' '' 'bare run' 'from the start' 'a hunt: speed' 'without scouts' "scouts' time" 'plain runs'
for runtime in $RUNTIMES; do
    prepare "$runtime"
    bare=$(cpu_seconds bare_runs)
    cold=$(cold_seconds)
    hunted=$(cpu_seconds hunt --runs "$RUNS" -- "${command[@]}")
    holds ".passed == $RUNS"
    read -r plain tested < <(sqlite3 -separator ' ' .farm/farm.db \
        'SELECT total(cpu) FILTER (WHERE NOT stalls) / 1e6, total(cpu) / 1e6 FROM counts')
    awk -v name="$runtime" -v bare="$bare" -v repeats="$BARE" -v cold="$cold" -v hunted="$hunted" -v runs="$RUNS" \
        -v plain="$plain" -v tested="$tested" -v all="$(field .cpu_seconds)" 'BEGIN {
        bare /= repeats; scouts = all - tested
        printf "%-8s %6.0f ms %14.2fx %14.1fx %14.1fx %14.0f%% %10.1f%%\n", name, 1000 * bare, cold / bare,
            bare * runs / hunted, bare * runs / (hunted - scouts), 100 * scouts / hunted, 100 * plain / hunted }'
done
