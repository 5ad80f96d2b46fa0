#!/usr/bin/env bash
# Runs every cell of the Mono, OpenJDK and CoreCLR examples once, and checks what each README says.
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
export FARM_TEST_TIMEOUT=3600

# run_example NAME CELLS
run_example() {
    local TIMEFORMAT="$1: $2 cells in %0R s, %0U s user and %0S s system"
    mkdir "$1"
    cp -r "$FARM_SOURCE/examples/common" .
    find "$FARM_SOURCE/examples/$1" -maxdepth 1 -type f -exec cp -t "$1" {} +
    "$1/prepare"
    time expect 1 farm -C "$1" run --runs "$2" --no-chaos --json
    jq -c '{passed, failed, skipped, infra_errors, clusters: [.clusters[].title]}' out
}

check_debian_runtime() {
    run_example "$1" 24
    holds '.passed == 20 and .failed == 4 and (.clusters | length) == 1'
    expect 0 farm -C "$1" show "$(jq -r '.clusters[0].id' out)" --json
    holds '(.title | contains("handle_value")) and any(.frames[]; .function == "handles_sum")'
}

test_mono() { check_debian_runtime mono; }
test_openjdk() { check_debian_runtime openjdk; }

test_coreclr() {
    run_example coreclr 26
    holds '.passed == 15 and .failed == 2 and .skipped == 9 and (.clusters | length) == 2'
}

if ! command -v micromamba >/dev/null; then
    echo "coreclr: not run, since micromamba is missing"
    unset -f test_coreclr
fi

run_cases
