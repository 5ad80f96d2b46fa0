#!/usr/bin/env bash
# A config that does not reach the program has not been tested.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/outcomes.sh"

# configs_must_arrive ARCH ENGINE
configs_must_arrive() {
    compile "$1" "$FARM_SOURCE/tests/programs/deaths.c" -o a
    cp a prepare
    cp a java
    begin_tests "$1" "$2"
    cat >>farm.toml <<'END'
[config.flag]
args = ["--stress", "{seed}"]
[config.crash]
args = ["fault"]
[config.variable]
env = { MODE = "1" }
default_env = { TIER = "0" }
END
    local flag='configs = "flag"' crash='configs = "crash"' variable='configs = "variable"'
    local no_args="skip: the config's arguments did not reach a; *" no_mode="skip: the config's MODE did not reach a; *"
    script drops '#!/bin/sh' ./a
    script passes '#!/usr/bin/env bash' 'cd "$(dirname "$0")"' ./prepare './a "$@" | cat'
    script own '#!/bin/sh' 'test "$1" = --stress && echo "$2" | grep -q .'
    add_test drops "$no_args" ./drops "$flag"
    add_test passes pass ./passes "$flag"
    add_test own pass ./own "$flag"
    add_test direct pass ./a 'configs = "flag_variable"'
    add_test timeout 'crash: *planted_fault*' 'timeout -s KILL 60 ./a' "$crash"
    add_test chain 'crash: *planted_fault*' 'env -u X Y=1 nice -n 5 stdbuf -o L ./a' "$crash"
    add_test shell pass 'bash -e passes' "$flag"
    add_test cleared "$no_mode" 'env -i ./a' "$variable"
    add_test prepared "$no_mode" './prepare; env -i ./a | cat' "$variable"
    add_test changed "$no_mode" 'MODE=10 ./a' "$variable"
    add_test fraction "$no_mode" 'MODE=0.1 ./a' "$variable"
    add_test negative "$no_mode" 'MODE=-1 ./a' "$variable"
    add_test checked "$no_mode" 'env -i ./a; getent passwd root' "$variable"
    add_test added-to pass 'MODE="$MODE,2" TIER=1 ./a; env -i true' "$variable"
    add_test checked-by-own "$no_mode" 'env -i ./a; ./prepare' "$variable"
    add_test compared pass 'env -i ./a; ./a; ./prepare' "$variable"
    add_test preset 'skip: *JAVA_TOOL_OPTIONS did not reach java*' 'env -i ./java; ./a' 'configs = "hotspot-xint"'
    check_outcomes 3
}

test_emulated() { configs_must_arrive arm32 qemu-user; }
test_native() { configs_must_arrive "$HOST_ARCH" native; }

run_cases
