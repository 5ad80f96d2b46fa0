#!/usr/bin/env bash
# Runs per second of `farm run --no-chaos` against a bare shell loop around the same QEMU, one run at
# a time. Start-up and the runs that a warm emulator learns from are counted. A QEMU that farm.toml
# names always starts cold, so naming farm's own gives the cold figure.
#   bench/loop.sh [c] [python] [mono] [openjdk]    ONLY=ARCH picks one architecture
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
export FARM_TEST_TIMEOUT=3600

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
farm setup --json >setup.json
read -ra archs <<<"${ONLY:-${ARCHS[*]}}"

# seconds COMMAND...: prints its wall time and processor time.
seconds() {
    local TIMEFORMAT='%R %U %S'
    { time "$@" >out 2>err; } 2>took || fail "$*"
    awk '{print $1, $2 + $3}' took
}

# bare_loop RUNS COMMAND...
bare_loop() {
    local run
    for ((run = 0; run < $1; run++)); do "${@:2}" || return; done
}

# compare NAME ARCH RUNS PACKAGE PROGRAM ARGUMENT...: PROGRAM is in the image if it starts with /.
compare() {
    local name=$1 arch=$2 runs=$3 package=$4 qemu root program=$5 loop cold warm
    shift 4
    qemu=$(jq -r ".emulators[\"$arch\"]" setup.json)
    printf '[matrix]\narchs = ["%s"]\n[image]\npackages = [%s]\n[[test]]\nname = "t"\ncommand = %s\n' \
        "$arch" "${package:+\"$package\"}" "$(jq -cn '$ARGS.positional' --args -- "$@")" >farm.toml
    farm run --no-chaos --runs 1 >out 2>err # Makes the image.
    root=$(farm plan --json | jq -r 'first(.. | .image? // empty)')
    [[ $program != /* ]] || program=$root$program

    loop=$(seconds bare_loop "$runs" env -i MONO_CFG_DIR=/etc "$qemu" -L "$root" "$program" "${@:2}")
    warm=$(seconds farm run --no-chaos -j 1 --runs "$runs" --json)
    holds ".passed == $runs"
    printf '[qemu]\n%s = "%s"\n' "$arch" "$qemu" >>farm.toml
    farm run --no-chaos --runs 1 >out 2>err # The first use of a QEMU checks it.
    cold=$(seconds farm run --no-chaos -j 1 --runs "$runs" --json)
    holds ".passed == $runs"
    rm -rf .farm
    echo "$name $arch $runs $loop $cold $warm" | awk '{
        printf "%-8s %-8s %8.1f ms %7.2fx %7.2fx %8.2fx %7.2fx\n",
            $1, $2, 1000 * $5 / $3, $4 / $6, $5 / $7, $4 / $8, $5 / $9 }'
}

bench_c() {
    compile "$1" "$FARM_SOURCE/bench/programs/short.c" -o short
    compare C "$1" "${RUNS:-500}" '' ./short
}

bench_python() {
    compare CPython "$1" "${RUNS:-40}" python3-minimal /usr/bin/python3.11 -c 'import os, re, threading'
}

bench_mono() {
    command -v mcs >/dev/null || { echo "Mono: needs mcs, from mono-mcs" && return; }
    mcs -out:Alloc.exe "$FARM_SOURCE/examples/common/Alloc.cs"
    compare Mono "$1" "${RUNS:-30}" mono-runtime /usr/bin/mono-sgen Alloc.exe 1 2000 0
}

bench_openjdk() {
    command -v javac >/dev/null || { echo "OpenJDK: needs javac" && return; }
    javac --release 17 -d . "$FARM_SOURCE/examples/openjdk/Alloc.java"
    local -A debian=([arm32]=armhf [x86-32]=i386 [x86-64]=amd64 [aarch64]=arm64)
    compare OpenJDK "$1" "${RUNS:-20}" openjdk-17-jre-headless \
        "/usr/lib/jvm/java-17-openjdk-${debian[$1]}/bin/java" -Xmx32m -cp . Alloc 1 2000
}

printf '%-17s %11s %17s %17s\n' '' 'loop, CPU' 'cold: wall, CPU' 'warm: wall, CPU'
[ $# -gt 0 ] || set -- c python mono openjdk
for workload; do
    for arch in "${archs[@]}"; do "bench_$workload" "$arch"; done
done
