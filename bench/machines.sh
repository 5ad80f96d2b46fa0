#!/usr/bin/env bash
# What a run in a warm virtual machine adds to the test's own time there, which is taken from a shell
# loop in the same machine. Then Mono's test and its planted crash, in machines of each architecture.
#   MACHINES='aarch64 x86-64'  which architectures     RUNS=50  of each test     MONO=0  to skip Mono
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
: "${MACHINES:=${ARCHS[*]}}" "${RUNS:=50}" "${MONO:=1}"
export FARM_TEST_TIMEOUT=3000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
farm setup --kernels

cat >t.c <<'END'
#include <stdio.h>
int main(int argc, char **argv) { return fputs("done\n", argc > 1 ? fopen(argv[1], "w") : stdout) < 0; }
END

# measure ARCH ARGUMENT: milliseconds for one run in the shell's loop, and from one of ours to the next.
measure() {
    rm -rf .farm
    farm hunt --engine libvirt -j 1 --runs 2 --timeout 10m --arch "$1" -- \
        /bin/sh -c "i=0; while [ \$((i += 1)) -le $RUNS ]; do ./t $2; done" >/dev/null 2>&1
    sqlite3 .farm/farm.db "SELECT min(wall) / 1000.0 / $RUNS FROM runs"
    rm -rf .farm
    farm hunt --engine libvirt -j 1 --runs "$((RUNS + 2))" -- ./t ${2:+"$2"} >/dev/null 2>&1
    sqlite3 .farm/farm.db "SELECT (max(finished) - min(finished)) / 1000.0 / $RUNS FROM runs WHERE id > 1"
}

printf '%-8s %-14s %9s %9s %9s %6s\n' arch test 'own time' 'a run' added ratio
for arch in $MACHINES; do
    compile "$arch" t.c -o t
    for file in '' file; do
        measure "$arch" "$file" >measured
        read -r own whole < <(xargs <measured)
        printf '%-8s %-14s %6.1f ms %6.1f ms %6.1f ms %5.1fx\n' "$arch" "${file:+writes a file}" \
            "$own" "$whole" "$(jq -n "$whole - $own")" "$(jq -n "$whole / $own")"
    done
done

[ "$MONO" = 1 ] || exit 0
cp -r "$FARM_SOURCE"/examples/{common,mono} .
mono/prepare >/dev/null
for arch in $MACHINES; do
    expect 1 farm -C mono run --engine libvirt -j 1 --arch "$arch" --config normal --runs 2 --json
    holds '.passed == 1 and .failed == 1'
    echo "$arch: Mono passed its test; cluster $(jq -r '.clusters[0] | "\(.id): \(.title)"' out)"
done
