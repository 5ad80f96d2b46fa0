#!/usr/bin/env bash
# Sanitizer builds pass if they are correct, and otherwise fail with the sanitizer's report.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/outcomes.sh"

# build ARCH SANITIZER...
build() {
    for sanitizer in "${@:2}"; do
        compile "$1" -O1 -fsanitize="$sanitizer" "$FARM_SOURCE/tests/programs/deaths.c" -o "$sanitizer"
    done
}

OVERFLOW='crash: *heap-buffer-overflow*planted_overflow*'
UNDEFINED='crash: *runtime error: signed integer overflow*'

# sanitizers_work ARCH
sanitizers_work() {
    build "$1" address undefined
    begin_tests "$1" qemu-user
    add_test address pass './address locked' 'env = { ASAN_OPTIONS = "detect_leaks=1" }'
    add_test address-bug "$OVERFLOW" './address overflow'
    add_test undefined pass './undefined locked'
    add_test undefined-bug "$UNDEFINED" './undefined undefined'
    if [[ $1 == *64 ]]; then
        build "$1" thread
        add_test thread pass './thread locked'
        add_test thread-bug 'crash: *data race in planted_race*' './thread race'
    fi
    check_outcomes 3
    equal "$(grep -c LeakSanitizer err)" 1
}

test_arm32() { sanitizers_work arm32; }
test_x86_32() { sanitizers_work x86-32; }
test_x86_64() { sanitizers_work x86-64; }
test_aarch64() { sanitizers_work aarch64; }

test_options_survive_warm_starts() {
    build x86-64 address
    expect 0 farm hunt --runs 24 --json -e ASAN_OPTIONS=exitcode=0 --expect-crash overflow -- ./address overflow
    holds '.passed == 24'
}

test_reports_that_a_script_hides() {
    build x86-64 address undefined leak
    begin_tests x86-64 qemu-user
    add_test piped "$OVERFLOW" 'env -i ./address overflow | cat'
    add_test redirected "$UNDEFINED" './undefined undefined >log 2>&1'
    add_test discarded "$UNDEFINED" './undefined undefined 2>/dev/null; true'
    add_test discarded-fatal "$OVERFLOW" './address overflow >/dev/null 2>&1 || true'
    add_test discarded-nothing pass './address locked 2>/dev/null && ./undefined locked 2>/dev/null'
    add_test logged "$OVERFLOW" './address overflow' 'env = { ASAN_OPTIONS = "log_path=report" }'
    add_test declared pass './undefined undefined' 'expected_crashes = "signed integer overflow"'
    add_test death pass './address death-fault'
    add_test interpreter pass 'echo "t.lox:3:5: runtime error: division by zero"; true'
    add_test refused 'skip: its sanitizer cannot work here*' ./address 'env = { LD_PRELOAD = "libm.so.6" }'
    add_test leak 'skip: LeakSanitizer cannot work*' './leak leak'
    check_outcomes
}

test_native_runs_find_leaks() {
    build "$HOST_ARCH" address
    begin_tests "$HOST_ARCH" native
    add_test correct pass './address locked | cat'
    add_test leaks 'crash: *detected memory leaks*' './address leak | cat'
    check_outcomes
    lacks err 'cannot work'
}

test_native_reports_that_a_script_discards() {
    build "$HOST_ARCH" address undefined address,undefined
    compile x86-32 -O1 -fsanitize=undefined "$FARM_SOURCE/tests/programs/deaths.c" -o narrow
    begin_tests "$HOST_ARCH" native
    add_test discarded "$UNDEFINED" 'env -i ./undefined undefined 2>/dev/null; true'
    add_test both "$UNDEFINED" './address,undefined undefined 2>/dev/null'
    add_test fatal "$OVERFLOW" './address overflow >/dev/null 2>&1 || true'
    add_test nothing pass './address locked 2>/dev/null && ./undefined locked 2>/dev/null'
    check_outcomes
    [ "$HOST_ARCH" = x86-64 ] || return 0
    begin_tests x86-32 native
    add_test narrow "$UNDEFINED" './narrow undefined 2>/dev/null; true'
    check_outcomes
}

run_cases
