#!/usr/bin/env bash
# Runs per CPU-second of `farm run --no-chaos`, on 20 different tests of a runtime that each start
# behind a wrapper script. The baselines are shell loops, which run no wrapper: one around the same
# QEMU, and a native one. Start-up and all that farm does to fill its cache are counted.
#   bench/suites.sh [python] [mono] [openjdk] [coreclr]
# ONLY=ARCH picks one architecture, and ROUNDS says how many times farm runs each test.
# DOTNET is a folder with an x86-64 `dotnet`; without it, conda-forge's is installed.
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
export FARM_TEST_TIMEOUT=3600

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
farm setup --json >setup.json
cases=$FARM_SOURCE/bench/suites
variables=(MONO_CFG_DIR=/etc DOTNET_GCHeapHardLimit=0x10000000 DOTNET_EnableDiagnostics=0)

# ms_per_run RUNS COMMAND...: processor time.
ms_per_run() {
    local TIMEFORMAT='%U %S'
    { time "${@:2}" >out 2>err; } 2>took || fail "${*:2}"
    awk -v runs="$1" '{print 1000 * ($1 + $2) / runs}' took
}

# each_case COMMAND...
each_case() {
    local number
    for number in {0..19}; do "$@" "$number" || return; done
}

# in_image ROOT COMMAND...: the same, natively, with this folder as the image's /tmp.
in_image() {
    # shellcheck disable=SC2016
    unshare --map-root-user --mount sh -ec 'mount --rbind /proc "$1/proc"; mount --rbind /dev "$1/dev"
        mount --bind . "$1/tmp"; root=$1; shift
        exec chroot "$root" sh -ec "cd /tmp; for n in $(seq -s " " 0 19); do $* \$n; done"' - "$@"
}

# write_project ARCH COMMAND...
write_project() {
    local number
    rm -rf .farm tests
    mkdir tests
    for number in {0..19}; do
        printf '#!/bin/sh\nexport %s\n%s %s || exit 1\necho PASSED\n' "${variables[*]}" "${*:2}" "$number" \
            >"tests/$number.sh"
    done
    chmod +x tests/*
    cat >farm.toml <<END
[matrix]
archs = ["$1"]
[image]
packages = ["python3", "mono-runtime", "libmono-system-core4.0-cil", "openjdk-17-jre-headless"]
[[test]]
glob = "tests/*.sh"
END
}

# farm_ms RUNS
farm_ms() {
    ms_per_run "$1" farm run --no-chaos -j 1 --runs "$1" --json
    holds ".passed == $1"
}

# compare NAME ARCH PROGRAM ARGUMENT...: PROGRAM is in the image if it starts with /.
compare() {
    local name=$1 arch=$2 program=$3 root qemu loop once many native=0
    shift 2
    write_project "$arch" "$@"
    farm run --no-chaos --runs 1 >out 2>err # Makes the image.
    root=$(farm plan --json | jq -r 'first(.. | .image? // empty)')
    qemu=$(jq -r ".emulators[\"$arch\"]" setup.json)
    [[ $program != /* ]] || program=$root$program

    loop=$(ms_per_run 20 each_case timeout -s KILL 600 env -i "${variables[@]}" "$qemu" -L "$root" "$program" "${@:2}")
    [ "$arch" != x86-64 ] || native=$(ms_per_run 20 in_image "$root" "${variables[@]}" "$@")
    once=$(farm_ms 20)
    many=$(farm_ms $((20 * ${ROUNDS:-10})))
    echo "$name $arch $loop $once $many $native" | awk '{
        printf "%-8s %-8s %8.0f ms %9.2fx %9.2fx", $1, $2, $3, $3 / $4, $3 / $5
        if ($6) printf " %8.0f ms %9.3fx", $6, $6 / $5
        print "" }'
}

bench_python() {
    cp "$cases/cases.py" .
    compare CPython "$1" /usr/bin/python3.11 cases.py
}

bench_mono() {
    mcs -warn:0 -out:Cases.exe "$cases/Cases.cs"
    compare Mono "$1" /usr/bin/mono-sgen Cases.exe
}

bench_openjdk() {
    local -A debian=([x86-64]=amd64 [aarch64]=arm64)
    javac --release 17 -d . "$cases/Cases.java"
    compare OpenJDK "$1" "/usr/lib/jvm/java-17-openjdk-${debian[$1]}/bin/java" -Xmx32m -cp . Cases
}

bench_coreclr() {
    [ "$1" = x86-64 ] || return 0
    [ -n "${DOTNET:-}" ] || micromamba create -q -y -p "$PWD/conda" --platform linux-64 \
        --override-channels -c conda-forge dotnet-runtime
    cp -r "${DOTNET:-conda/lib/dotnet}" dotnet
    mcs -warn:0 -out:Cases.exe "$cases/Cases.cs"
    cp "$FARM_SOURCE/examples/coreclr/runtimeconfig.json" Cases.runtimeconfig.json
    compare CoreCLR "$1" dotnet/dotnet Cases.exe
}

printf '%-17s %11s %10s %10s %11s %10s\n' '' 'QEMU loop' 'one round' 'all rounds' 'native loop' 'farm/native'
[ $# -gt 0 ] || set -- python mono openjdk coreclr
for workload; do
    for arch in ${ONLY:-x86-64 aarch64}; do "bench_$workload" "$arch"; done
done
