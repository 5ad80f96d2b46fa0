#!/usr/bin/env bash
# A race planted in the suspension code of Debian's libgc: a thread that comes back from a blocking
# call takes no lock if the world is not stopped, but it can be stopped just after the check. CPU time
# to the first failure, steered under QEMU against a native loop, with the collector made to run far
# more often than it needs. The source without the race is the control. Downloads the source.
#   HUNTS=3  hunts     FOR=10m  the longest hunt     NATIVE=300  the native loop's seconds
#   CONTROL=30  steered runs of the control
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
: "${HUNTS:=3}" "${FOR:=10m}" "${NATIVE:=300}" "${CONTROL:=30}"
export FARM_TEST_TIMEOUT=7200 GC_FREE_SPACE_DIVISOR=${STRESS:-30}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat "$FARM_SOURCE/images/data/scripts/common.sh" - <<'END' | bash
start_private_apt bookworm "$(dpkg --print-architecture)" deb-src
private_apt source --download-only --only-source libgc
dpkg-source --no-check -x libgc_*.dsc gc >/dev/null
END

build() {
    compile x86-64 -shared -fPIC -DGC_THREADS -DGC_BUILTIN_ATOMIC -DTHREAD_LOCAL_ALLOC -Igc/include \
        gc/extra/gc.c -o libgc.so
    # shellcheck disable=SC2016
    compile x86-64 "$FARM_SOURCE/bench/races/collect.c" -L. -lgc '-Wl,-rpath,$ORIGIN' -o collect
}

# hunt LABEL OPTION...
hunt() {
    rm -rf .farm
    expect '[01]' farm hunt --json -j 1 --timeout 5m -e GC_FREE_SPACE_DIVISOR "${@:2}" -- ./collect
    jq -r --arg name "$1" '"\($name): \(.failed) failures in \(.runs) runs, \(.cpu_seconds | round) s of CPU"' out
}

native_loop() {
    local runs=0 failed=0 end=$((SECONDS + NATIVE))
    ulimit -c 0
    for (( ; SECONDS < end; runs++)); do
        timeout -s KILL 60 ./collect || failed=$((failed + 1))
    done >/dev/null 2>&1
    printf 'native: %d failures in %d runs, ' "$failed" "$runs"
}

build
[ "$CONTROL" = 0 ] || hunt control --runs "$CONTROL"

sed -i '/^    d -> client_data = (d -> fn)(d -> client_data);$/a\
    if (!GC_world_is_stopped) { do_blocking_leave(me, topOfStackUnset); return; } /* planted */' \
    gc/pthread_support.c
contains gc/pthread_support.c '/* planted */'
echo "planted at $(grep -n planted gc/pthread_support.c | cut -d: -f1) of pthread_support.c"
build
TIMEFORMAT='%U %S' && { time (native_loop); } 2>took
awk '{ printf "%d s of CPU\n", $1 + $2 }' took
for _ in $(seq "$HUNTS"); do
    hunt steered --for "$FOR"
    json_is_true '.failed > 0' || continue
    farm show --json 1 |
        jq -r '.suspects[:3][] | "  \(.role) \(.function) \(.file // "" | split("/")[-1]):\(.line)"'
done
