#!/usr/bin/env bash
# Weak memory ordering in Debian's own ARM builds of real runtimes.
#   CASE=volatile    finds a missing `volatile` in generated code     HUNTS=2  of each
#   CASE=unmodified  runs correct programs, and lists every cluster   FOR=1h
#   KEEP=FOLDER      work there, and keep it
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/toy.sh
. "$(dirname "$0")/../tests/support/toy.sh"
: "${HUNTS:=2}" "${FOR:=1h}"
export FARM_TEST_TIMEOUT=14400
sources=$FARM_SOURCE/bench/ordering

write_project() {
    cd "${KEEP:-.}"
    cat >farm.toml <<'END'
[matrix]
archs = ["aarch64", "arm32"]
[image]
packages = ["openjdk-17-jre-headless", "mono-runtime", "libmono-system-core4.0-cil", "python3", "libgc1"]
[chaos]
share = 1
[[test]]
name = "openjdk"
command = ["java", "-Xmx32m", "-cp", ".", "Workers"]
[[test]]
name = "mono"
command = ["mono", "Workers.exe"]
[[test]]
name = "cpython"
command = ["python3", "workers.py"]
[[test]]
name = "libgc"
command = ["./collect-{arch}"]
[[test]]
name = "glibc"
command = ["./handover-{arch}"]
END
    cp "$sources/workers.py" .
}

# image_of ARCH: makes it if need be.
image_of() {
    expect 0 farm run --runs 1 --no-chaos --arch "$1" --test cpython
    farm plan --json --arch "$1" | jq -r 'first(.. | .image? // empty)'
}

# hunt COMMAND...
hunt() {
    rm -rf .farm
    expect '[01]' farm hunt --json -j 1 --for 10m --timeout 2m --arch aarch64 --image "$root" -- "$@"
    jq -r --arg name "$1" '"\($name): \(.failed) failed in \(.runs) runs, \(.cpu_seconds | round) s of CPU"' out
    json_is_true '.failed == 0' || farm show --json 1 | jq -r '"  " + (.race.missing_barrier // .title)'
}

test_volatile() {
    write_project
    root=$(image_of aarch64)
    mkdir -p hunted && cd hunted
    javac --release 17 -d . "$sources/Publish.java"
    mcs -optimize -out:Publish.exe "$sources/Publish.cs"
    for _ in $(seq "$HUNTS"); do
        hunt mono Publish.exe
        hunt java -Xmx32m -cp . Publish
    done
}

test_unmodified() {
    local arch
    write_project
    javac --release 17 -d . "$sources/Workers.java"
    mcs -optimize -out:Workers.exe "$sources/Workers.cs"
    for arch in aarch64 arm32; do
        compile "$arch" -O2 "$sources/handover.c" -o "handover-$arch"
        compile "$arch" -O2 -DROUNDS=1500 "$FARM_SOURCE/bench/races/collect.c" -o "collect-$arch" \
            "$(image_of "$arch")"/usr/lib/*-linux-*/libgc.so.1
    done
    expect '[01]' farm run -j "${JOBS:-1}" --for "$FOR"
    cat out
    farm rates
}

run_cases
