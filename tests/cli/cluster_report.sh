#!/usr/bin/env bash
# `farm show`, its JSON, the cluster's page and the exported report say the same.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"

# Leaves cluster 1 in the files text, json, page and cluster-1.md.
render_all() {
    farm show 1 >text
    farm show 1 --json >json
    expect 0 farm export 1 --no-core
    serve 127.0.0.1:0
    answers 200 /clusters/1
    mv out page
}

all_contain() {
    local file
    for file in text page cluster-1.md; do contains "$file" "$1"; done
}

test_suspects_without_debug_information() {
    local offset
    compile x86-64 -g0 "$FARM_SOURCE/tests/races/publish_before_init.c" -o racy
    expect 1 farm hunt --runs 3000 -- ./racy
    render_all
    holds 'any(.suspects[]; .file == null and (.module | endswith("/racy")))' json
    for offset in $(jq '.suspects[] | select(.file == null and (.module | endswith("/racy"))).offset' json); do
        all_contain "$(printf 'racy+0x%x' "$offset")"
    done
    if [ "$(jq .seen_without_stalls json)" = true ]; then
        all_contain 'It has been seen without stalls, in'
    else
        all_contain 'It has only been seen under stalls.'
    fi
}

test_a_jit_assert_shows_its_method() {
    expect 0 farm import --arch x86-64 "$FARM_SOURCE/tests/logs/clr-jit-spill/1.log"
    render_all
    local said='while compiling RetBuf3:Combine(int,byref):S24, in phase LSRA allocate'
    contains text "$said"
    contains page "$said"
}

test_both_sides_of_a_logged_race() {
    expect 0 farm import --arch x86-64 "$FARM_SOURCE/tests/logs/tsan-gc-budget/1.log"
    render_all
    holds 'any(.example.findings[0].stacks[]; .name // "" | startswith("racing: "))' json
    all_contain 'racing: '
}

run_cases
