#!/usr/bin/env bash
# A crash fails its run even if a shell hides it, and death tests pass.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/outcomes.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"

ASSERT='assert: a assert was killed by SIGABRT*shared == 42*'

# shells_hide_nothing ARCH ENGINE
shells_hide_nothing() {
    compile "$1" "$FARM_SOURCE/tests/programs/deaths.c" -o a
    begin_tests "$1" "$2"
    script wrapper '#!/usr/bin/env bash' '(./a "$@")' 'echo done'
    add_test direct 'assert: killed by SIGABRT*shared == 42*' './a assert'
    add_test pipeline "$ASSERT" 'echo | ./a assert | cat'
    add_test silenced "$ASSERT" './a assert 2>/dev/null || true'
    add_test negated "$ASSERT" '! ./a assert'
    add_test wrapped 'crash: a fault was killed by SIGSEGV*planted_fault*' './wrapper fault'
    add_test nested "$ASSERT" 'echo assert | xargs timeout 60 env ./a | tee log'
    add_test timed 'assert: *shared == 42*' 'timeout 60 ./a assert'
    add_test missing 'wrong exit: *./missing: not found*' './missing | cat'
    add_test uninstalled 'infra error: *missing: not found; add its package*' 'missing | cat'
    add_test timed-missing 'wrong exit: timeout: *missing*' 'timeout 60 ./missing | cat'
    add_test lines 'wrong exit: exit status 1*' $'./a refuse\n./a'
    add_test checks pass $'./a refuse\ntest $? = 1'
    add_test refuses pass '! ./a refuse && { ./a refuse || true; }'
    add_test probes pass 'x=$(command -v missing); echo "cache: key: not found"; yes | head -n 1; ./a'
    add_test unseen 'skip: *could not start a command*' './missing 2>&1 | wc -l'
    add_test own-shell pass './a helper | cat'
    add_test declared pass '! timeout 60 ./a assert' 'expected_crashes = "^a assert .*SIGABRT"'
    add_test undeclared 'crash: a fault *planted_fault*' './a assert; ./a fault; true' \
        'expected_crashes = "SIGABRT"'
    add_test death pass './a death death-fault'
    add_test piped-death pass './a death | cat'
    add_test death-then-failure 'crash: a death fault *planted_fault*' './a death fault 2>/dev/null | cat'
    check_outcomes
    equal "$(sqlite3 .farm/farm.db "SELECT count(*) FROM clusters WHERE title LIKE '%shared == 42%'")" 1
}

test_emulated() { shells_hide_nothing aarch64 qemu-user; }
test_native() { shells_hide_nothing "$HOST_ARCH" native; }

test_a_child_that_has_left_its_folder_has_a_stack() {
    compile aarch64 -D_GNU_SOURCE "$FARM_SOURCE/tests/programs/conduct.c" -o conduct
    expect 1 farm hunt --arch aarch64 --no-chaos --runs 1 -- sh -c './conduct crash /; true'
    contains out fault_here
}

test_optional_tools_may_be_missing() {
    compile x86-32 "$FARM_SOURCE/tests/programs/deaths.c" -o a
    begin_tests x86-32 qemu-user
    local lacking='infra error: *missing: *not found; add its package*'
    touch input.exe
    script tries '#!/bin/sh' 'missing --version || echo none' 'if ! other rev-parse HEAD; then :; fi' ./a
    script asks '#!/bin/bash' 'type missing; hash other' 'x=$(missing -n hw.ncpu || echo 4)' ./a
    script both '#!/bin/sh' 'missing --version || :' 'missing' ./a
    add_test tries pass ./tries
    add_test asks pass 'bash asks'
    add_test inline pass 'missing -V 2>&1 && echo found; ./a'
    add_test compares pass './a >first && ./a >second && cmp first second && diff first second'
    add_test both "$lacking" ./both
    add_test unchecked "$lacking" 'missing; ./a'
    add_test piped "$lacking" './a; missing | grep FAIL || true'
    add_test has-input "$lacking" './a; missing input.exe || true'
    add_test alone "$lacking" 'missing --version || exit 0'
    check_outcomes
}

test_a_tool_that_the_image_lacks() {
    compile "$HOST_ARCH" "$FARM_SOURCE/tests/programs/deaths.c" -o a
    begin_tests "$HOST_ARCH" native
    local lacking='infra error: *missing*; add its package under*'
    script sums '#!/bin/sh' 'sum=$(echo 1+1 | missing)' '[ "$sum" = 2 ] || exit 3'
    add_test sums "$lacking" ./sums
    add_test last "$lacking" './a; missing'
    add_test required "$lacking" './a; missing --version || { echo no; exit 1; }'
    add_test wrapped "$lacking" 'env missing | grep -q 2'
    add_test probes 'wrong exit: exit status 1*' 'missing --version || true; ./a refuse'
    add_test lacks-data 'wrong exit: exit status 1*' 'missing --version || true; cat absent'
    add_test crashes 'crash: *planted_fault*' 'missing; ./a fault'
    check_outcomes
}

test_a_utility_has_no_death_tests() {
    compile x86-32 "$FARM_SOURCE/tests/programs/deaths.c" -o a
    begin_tests x86-32 qemu-user
    add_test awk "$ASSERT" 'true; awk "BEGIN { system(\"./a assert\") }"'
    check_outcomes
}

test_machine() {
    compile aarch64 "$FARM_SOURCE/tests/programs/deaths.c" -o a
    begin_tests aarch64 libvirt
    add_test pipeline "$ASSERT" './a assert | cat'
    add_test death pass './a death'
    expect 1 farm run --runs 2 -j 1
    [[ $(outcomes_of pipeline) == assert:*'shared == 42'* ]] || fail "the pipeline gave $(outcomes_of pipeline)"
    equal "$(outcomes_of death)" pass
}

test_native_without_cores() {
    compile "$HOST_ARCH" "$FARM_SOURCE/tests/programs/deaths.c" -o a
    begin_tests "$HOST_ARCH" native
    add_test pipeline 'crash: a fault was killed by SIGSEGV*' 'ulimit -c 0; ./a fault | cat'
    check_outcomes
}

test_uncaught_exceptions() {
    begin_tests "$HOST_ARCH" native
    echo 'assert 1 + 1 == 3' >bad.py
    add_test python '*: python3* bad.py exited with status 1*AssertionError*' 'python3 bad.py | cat' 'image = "/"'
    printf '%s\n' 'import traceback' 'try: 1 / 0' 'except Exception: traceback.print_exc()' >logs.py
    compile "$HOST_ARCH" "$FARM_SOURCE/tests/programs/deaths.c" -o a
    add_test logged pass 'python3 logs.py; ! ./a refuse' 'image = "/"'
    add_test status pass 'python3 -c "exit(1)" | cat' 'image = "/"'
    check_outcomes
}

# The rare crash has the same signal as the death test, and comes between two of them.
test_a_child_that_crashes_now_and_then() {
    compile arm32 "$FARM_SOURCE/tests/programs/deaths.c" -o a
    expect 1 farm hunt --keep-going --no-chaos --runs 40 --json -- ./a death sometimes death
    holds '.passed > 0 and .failed > 0 and (.clusters | length == 1) and (.clusters[0].title | contains("shared == 42"))'
    equal "$(sqlite3 .farm/farm.db "SELECT count(*) FROM runs WHERE outcome != $OUTCOME_PASS AND seed % 3 != 0")" 0
    expect 1 farm repro 1 --runs 25 --json
    expect 0 farm hunt --no-chaos --runs 10 --expect-crash 'child of a .*SIGABRT' -- ./a sometimes
}

test_remote_worker() {
    compile x86-64 -static "$FARM_SOURCE/tests/programs/deaths.c" -o a
    mkdir -p "$PWD-root/usr"
    begin_tests x86-64 qemu-user
    add_test death pass './a death' "image = '$PWD-root'"
    add_test rare unused './a death sometimes' "image = '$PWD-root'"
    start_controller --no-chaos --runs 80
    start_worker one
    await_farm 1
    equal "$(outcomes_of death)" pass
    [[ $(outcomes_of rare) == assert:*'shared == 42]'$'\n'pass ]] || fail "it gave $(outcomes_of rare)"
}

test_gtest_death_tests() {
    cat >unit.cpp <<'END'
#include <cassert>
#include <gtest/gtest.h>
TEST(Death, Asserts) { EXPECT_DEATH(assert(!"meant"), "meant"); }
TEST(Death, Faults) { EXPECT_DEATH(*(volatile int *)8 = 1, ""); }
TEST(Plain, Fails) { EXPECT_EQ(getenv("BREAK"), nullptr); }
END
    g++ -g unit.cpp -lgtest -lgtest_main -o unit
    for engine in qemu-user native; do
        begin_tests "$HOST_ARCH" "$engine"
        add_test "fast-$engine" pass './unit --gtest_shuffle'
        add_test "threadsafe-$engine" pass './unit --gtest_death_test_style=threadsafe | cat'
        check_outcomes 3
    done
}

run_cases
