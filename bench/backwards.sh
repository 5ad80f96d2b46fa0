#!/usr/bin/env bash
# Going backwards in a run of two billion instructions, and from bugs planted inside real runtimes.
#   CASE=long, openjdk or coreclr     ARCH=x86-64  HEAP=256  for `long`: its architecture, and MiB
#   CORE_ROOT=FOLDER  a Checked CoreCLR's, with corerun
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/replayed.sh
. "$(dirname "$0")/../tests/support/replayed.sh"
: "${ARCH:=x86-64}" "${HEAP:=256}"
export FARM_TEST_TIMEOUT=3600
sources=$FARM_SOURCE/bench/backwards

# timed LABEL COMMAND: prints gdb commands that run COMMAND, and note what it cost.
timed() { printf '%s\n' "shell $sources/usage \$(cat pid) - >>usage" "$2" "shell $sources/usage \$(cat pid) $1 >>usage"; }

# The steered run has ended when farm says that it is replaying it.
note_steered_run() {
    while read -r line; do
        [[ $line != Replaying* ]] || "$sources/usage" "$(cat pid)" steered-run >>usage
        echo "$line"
    done
}

test_long() {
    local -A rounds=([arm32]=32 [x86-32]=20 [x86-64]=48 [aarch64]=60) # Millions.
    local replay peak=0 now
    program=$sources/long.c
    compile "$ARCH" "$program" -o long
    hunt_once --no-chaos --timeout 10m --json -- ./long "$HEAP" "${rounds[$ARCH]}000000"
    echo "a plain run: $(field .cpu_seconds) s of CPU"
    {
        echo "shell $sources/usage \$(cat pid) first-pass >>usage"
        echo when
        timed reverse-stepi reverse-stepi
        timed reverse-continue-nearby $'tbreak visit\nreverse-continue'
        timed reverse-step reverse-step
        timed reverse-finish reverse-finish
        timed reverse-next reverse-next
        timed goto-middle 'goto 1000000000'
        timed reverse-step-there reverse-step
        printf '%s\n' 'goto failure' 'watch -l limit'
        timed reverse-continue reverse-continue
        echo frame
    } >commands
    echo "- $EPOCHREALTIME 0" >usage
    "$FARM" replay -j 1 1 -- -batch -nx -x commands >out 2> >(note_steered_run >err) &
    replay=$!
    echo "$replay" >pid
    while [ -e "/proc/$replay" ]; do
        now=$("$sources/usage" "$replay")
        peak=$((now > peak ? now : peak))
        sleep 1
    done
    expect_exit 0 "$replay" err
    contains out "$(marked clears)"
    grep ^Position err
    awk '$1 != "-" { printf "%s: %.2f s of CPU, in %.2f s\n", $1, $3 - cpu, $2 - time } { time = $2; cpu = $3 }' usage
    echo "memory: at most $peak MiB, with a heap of $HEAP MiB"
}

# finds NAME MARK GDB-COMMAND...: ./NAME/.farm has the planted bug, and the commands lead to its line.
finds() (
    local guilty
    guilty=$(marked "$2")
    cd "$1"
    expect 0 farm show --json 1
    jq -r --arg name "$1" '"\($name): \(.title)", (.last_writes[] | "  \(.kind): \(.function):\(.line)")' out
    holds "any(.last_writes[]; .kind != \"reuse\" and \"planted.c:\\(.line)\" == \"$guilty\")"
    replay "${@:3}" reverse-continue backtrace
    contains out "$guilty"
    echo "  gdb stops at $guilty"
)

# written_word NAME: the address of the reference that went stale, which a user reads from `show`.
written_word() { farm -C "$1" show --json 1 | jq -r '.last_writes[0].address'; }

# plant NAME OPTION... -- COMMAND...: hunts in a new folder.
plant() (
    mkdir "$1"
    cd "$1"
    hunt_once --timeout 2m "${@:2}"
)

test_openjdk() {
    local java=("$(realpath "$(command -v java)")" -Xmx32m "-Djava.library.path=$PWD" -cp "$PWD")
    program=$sources/planted.c
    compile x86-64 -shared -fPIC "$program" -o libplanted.so
    javac -d . "$sources/Planted.java"
    plant freed --image / -- "${java[@]}" Planted freed
    finds freed freed 'goto fault' 'watch -l stream->position'
    plant hole --image / -- "${java[@]}" -XX:+UseSerialGC Planted hole
    finds hole 'hole in Java' 'goto failure' "watch *(int *)$(written_word hole)"
}

test_coreclr() {
    [ -n "${CORE_ROOT:-}" ] || { echo "not run: it needs CORE_ROOT" && return; }
    local corerun=(--image / -e CORECLR_GLOBAL_INVARIANT=1 -e "LD_LIBRARY_PATH=$PWD" -- "$CORE_ROOT/corerun" "$PWD/Planted.exe")
    program=$sources/planted.c
    compile x86-64 -shared -fPIC "$program" -o libplanted.so
    mcs -unsafe -out:Planted.exe "$sources/Planted.cs"
    plant freed "${corerun[@]}" freed
    finds freed freed 'goto fault' 'watch -l stream->position'
    plant hole "${corerun[@]}" hole
    finds hole hole 'goto failure' "watch *(long *)$(written_word hole)"
}

run_cases
