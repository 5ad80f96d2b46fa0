#!/usr/bin/env bash
# The limits of the command line's numbers, times and queries, and of [storage].
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

# refused MESSAGE ARGS...
refused() {
    expect 2 capped farm "${@:2}"
    contains err "$1"
}

test_numbers_and_times() {
    toy_commit one
    toy_farm '["aarch64"]'
    refused '-j takes a number from 0 to 4096' run -j 4097
    refused '-j takes a number from 0 to 4096' run -j -1
    refused 'for -j out of range' run -j 99999999999
    refused 'with -j 0 nothing would run' run -j 0
    refused 'with -j 0 nothing would run' verify 1 -j 0
    refused 'for --runs out of range' run --runs 9223372036854775808
    refused '--runs takes a number of 1 or more' run --runs -1
    refused '--slurm takes a number of workers, up to 5000' run --slurm 5001
    refused '--for: must be more than nothing, and at most 3650 days' run --for 3651d
    refused '--for: must be more than nothing' run --for 0s
    refused '--for: ' run --for 99999999999999999999d
    [ ! -e .farm ] || fail 'a refused command made a farm'
}

test_queries() {
    local most
    most=$(seq -s , 200)
    expect 0 capped farm rates --by cell,commit,day,worker --config "$most" --worker "$most" --commit "$most"
    refused '--config: a filter has at most 200 values' rates --config "$most,more"
    # shellcheck disable=SC2046
    refused '--test: a filter has at most 200 values' rates $(seq -f '--test=%g*' 201)
    expect 0 capped farm rates --test "$(printf '*a%.0s' {1..2048})"
    refused '--test: a value has at most 4096 bytes' rates --test "$(printf 'a%.0s' {0..4096})"
    refused "--limit: '2147483648' is not a number of rows" rates --limit 2147483648
    expect 0 capped farm rates --limit 2147483647
    expect 0 capped farm report --since 9999999d
    refused 'which is in the future' report --since 9999-12-31
}

test_storage() {
    toy_commit one
    toy_farm '["aarch64"]'
    printf '[storage]\nquota = "9999999T"\n' >>farm.toml
    refused 'farm.toml:21:9: ' gc
}

run_cases
