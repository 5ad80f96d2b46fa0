#!/usr/bin/env bash
# A slice of examples/mono: a real runtime from a package list. bench/runtimes.sh runs all of it.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

test_mono_passes_under_stress_and_its_crash_is_caught() {
    mkdir mono
    cp -r "$FARM_SOURCE/examples/common" .
    cp "$FARM_SOURCE"/examples/mono/{prepare,farm.toml} mono
    mono/prepare
    expect 1 farm -C mono run --arch aarch64 --config normal,mono-collect_mono-verify --runs 3 --no-chaos --json
    holds '.passed == 2 and .failed == 1'
    expect 0 farm -C mono show "$(jq -r '.clusters[0].id' out)" --json
    holds 'any(.frames[]; .function // "" | contains("handles_sum"))'
}

run_cases
