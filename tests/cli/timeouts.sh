#!/usr/bin/env bash
# A timeout that the user wrote is a limit. Only the default adapts, and it says so.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

spin='while (clock() < 2 * CLOCKS_PER_SEC) continue;'

# had_slow_pass: makes the store say that the cell once took 100 seconds to pass.
had_slow_pass() { sqlite3 .farm/farm.db 'UPDATE cell_history SET longest_pass = 100000000'; }

test_written_timeout_is_a_limit() {
    toy_commit quick
    toy_farm '["x86-64"]'
    sed -i 's/"30s"/"500ms"/; s/-O2/-O2 -include time.h/' farm.toml
    expect 0 farm run --runs 1 -j 1
    had_slow_pass
    toy_commit slow "$spin"
    expect 1 farm run --runs 1 -j 1
    equal "$(query "SELECT reason, timeout FROM runs WHERE reason IS NOT NULL")" 'timed out|500000'
}

test_default_timeout_grows_aloud() {
    toy_commit quick
    toy_farm '["x86-64"]'
    sed -i '/^timeout/d' farm.toml
    expect 0 farm run --runs 1 -j 1
    had_slow_pass
    expect 0 farm run --runs 3 -j 1
    equal "$(grep -c 'alloc/x86-64/normal .* default timeout has grown to 5m' err)" 1
}

run_cases
