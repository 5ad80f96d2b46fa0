#!/usr/bin/env bash
# Races that nobody planted, in released software: the CPU time until `farm hunt` finds each with no
# hint, beside a native loop. The versions come from conda-forge, or are Debian 12's own.
#   CASE=sqlite, glib, cpython_attributes, cpython_daemon or glibc
#   HUNTS=5  of each    FOR=2m  the longest hunt    NATIVE=30  the native loop's seconds
#   VERIFY=1  also run `farm verify` on the release that has the fix, and on the one that has not
#   KEEP=FOLDER  where the releases are kept
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
: "${HUNTS:=5}" "${FOR:=2m}" "${NATIVE:=30}" "${VERIFY:=1}"
export FARM_TEST_TIMEOUT=3600
sources=$FARM_SOURCE/bench/real-races

# release SPEC: prints the folder of a package.
release() {
    local folder=${KEEP:-$PWD}/${1//[^a-z0-9]/_}
    [ -d "$folder" ] || micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$1" >&2
    echo "$folder"
}

native_loop() {
    local runs=0 failed=0 end=$((SECONDS + NATIVE))
    ulimit -c 0
    for (( ; SECONDS < end; runs++)); do
        timeout -s KILL 5 "$@" || failed=$((failed + 1))
    done >/dev/null 2>&1
    printf 'a native loop: %d failures in %d runs, ' "$failed" "$runs"
}

# measure COMMAND...
measure() {
    TIMEFORMAT='%U %S' && { time (native_loop "$@"); } 2>took
    awk '{ printf "%.0f s of CPU\n", $1 + $2 }' took
    for _ in $(seq "$HUNTS"); do
        rm -rf .farm
        expect '[01]' farm hunt --json -j 1 --image / --for "$FOR" -- "$@"
        jq -r '"\(if .failed > 0 then "found" else "missed" end) in \(.cpu_seconds * 10 | round / 10) s of CPU"' out
        json_is_true '.failed > 0' || continue
        farm show --json 1 | jq -r '"  \(.title)\(if .own_deadline then ", by its own deadline" else "" end); suspects: \(
            .suspects[:3] | map("\(.function // .module):\(.line // "")") | join(", "))"'
    done
}

# verify FIXED BROKEN: the programs.
verify() {
    local program
    [ "$VERIFY" = 1 ] || return 0
    for program; do
        expect '[013]' farm verify --json 1 --build "$program"
        jq -r --arg name "$program" '"verify \($name): \(.verdict)"' out
    done
}

# with_library SOURCE FLAG BROKEN FIXED: the last two are releases.
with_library() {
    local name folder includes
    local -A specs=([broken]=$3 [fixed]=$4)
    read -ra includes <<<"$(pkg-config --cflags glib-2.0)"
    for name in broken fixed; do
        folder=$(release "${specs[$name]}")/lib
        mkdir "$name"
        compile x86-64 "$sources/$1" "${includes[@]}" -L"$folder" -Wl,-rpath,"$folder" "$2" -o "$name/racy"
    done
    measure broken/racy
    verify fixed/racy broken/racy
}

test_sqlite() { with_library sqlite_wal.c -lsqlite3 libsqlite=3.40 'libsqlite>=3.51.3'; }

test_glib() { with_library glib_source.c -lglib-2.0 libglib=2.74 'libglib>=2.86'; }

test_cpython_attributes() {
    local broken
    broken=$(release 'python=3.13.0=*_cp313t')/bin/python3.13t
    cp "$sources/cpython_attributes.py" .
    measure "$broken" cpython_attributes.py
    verify "$(release 'python>=3.13.4,<3.14[build=*_cp313t]')/bin/python3.13t" "$broken"
}

test_cpython_daemon() {
    cp "$sources/cpython_daemon.py" .
    measure /usr/bin/python3 cpython_daemon.py
}

test_glibc() {
    compile x86-64 "$sources/glibc_condvar.c" -o racy
    measure ./racy
}

run_cases
