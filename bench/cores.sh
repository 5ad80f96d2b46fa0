#!/usr/bin/env bash
# Processor time to get every thread's stack from one core, against gdb-multiarch. Both read the
# same restored core, with libc's debug file: gdb can do nothing with an ARM core as QEMU wrote it.
# shellcheck source=../tests/support/lib.sh
source "$(dirname "$0")/../tests/support/lib.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
programs=$FARM_SOURCE/tests/programs/cores
unwinder=$(dirname "$FARM")/triage/unwind/farm-unwind

# milliseconds HYPERFINE-ARGUMENTS...
milliseconds() {
    hyperfine --warmup 1 --runs 10 --export-json times.json "$@" >/dev/null 2>&1
    jq '.results[0] | (.user + .system) * 1000' times.json
}

printf '%-8s %9s %17s %17s %17s\n' arch gdb unwinding 'farm triage' 'with no cache'
for arch in "${ARCHS[@]}"; do
    mkdir "$scratch/$arch"
    cd "$scratch/$arch"
    compile "$arch" "$programs/crash.c" "$programs/library.c" -o crash
    expect 1 farm hunt --runs 1 --no-chaos -- ./crash abort
    farm debug 1 --json >layout.json 2>err
    jq '{task: 0, core, exe, mappings: [{guest: "/", host: .root}]}' layout.json >request.json
    triage=$(jq -r --arg farm "$FARM" \
        '[$farm, "triage", "--exe", .exe, "--image", .root, .core] | @sh' layout.json)

    gdb=$(milliseconds "$(jq -r '.command + ["-nx", "-batch", "-ex", "thread apply all bt"] | @sh' \
        layout.json)")
    unwinding=$(milliseconds "$unwinder <request.json")
    cached=$(milliseconds "$triage")
    uncached=$(FARM_CACHE=$PWD/cache milliseconds --prepare 'rm -rf cache' "$triage")
    printf '%-8s %6.0f ms' "$arch" "$gdb"
    for time in "$unwinding" "$cached" "$uncached"; do
        printf ' %6.1f ms %6.3fx' "$time" "$(jq -n "$time / $gdb")"
    done
    echo
done
