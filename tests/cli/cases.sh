#!/usr/bin/env bash
# Each failing case of a test is a failure and a cluster of its own.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"
# shellcheck source=../support/outcomes.sh
. "$(dirname "$0")/../support/outcomes.sh"

# project COMMAND [KEY]: a farm whose one test is a shell command, and needs no build.
project() {
    cat >farm.toml <<END
[matrix]
archs = ["$(uname -m)"]
[[test]]
name = "unit"
engine = "native"
image = "/"
command = '''$1'''
${2:-}
END
}

night() { expect "$1" farm run --no-chaos --runs 2 --fail-on new --json; }

titles() {
    expect 0 farm clusters --json
    holds "[.[].title] | sort == $1"
}

# commit NAME BROKEN-CASES: a suite whose cases all fail in one helper, at one line.
commit() {
    [ -d vm ] || git init -qb main vm
    cat >vm/test_ring.py <<END
import unittest
def check(name): assert name not in "$2", "ring is full"
class Ring(unittest.TestCase):
    def test_drains(self): check("drains")
    def test_opens(self): check("opens")
    def test_wraps(self): check("wraps")
unittest.main()
END
    git -C vm add -A
    git -C vm commit -q --allow-empty -m "$1"
    git -C vm tag "$1"
}

test_a_second_case_is_new_and_has_its_own_culprit() {
    project '/usr/bin/python3 {build}/test_ring.py'
    cat >>farm.toml <<'END'
[project]
repo = "vm"
[build]
command = 'cp test_ring.py $FARM_OUT'
[bisect]
auto = false
END
    commit c1 ''
    commit c2 'wraps'
    night 1
    night 0
    commit c3 'wraps'
    commit c4 'drains wraps'
    commit c5 'drains wraps'
    night 1
    expect 0 farm clusters --json
    holds 'length == 2'
    cp out clusters.json
    for pair in wraps:c2 drains:c4; do
        id=$(field ".[] | select(.title | split(\" failed\")[0] | contains(\"test_${pair%:*}\")).id" clusters.json)
        expect 0 farm bisect "$id" --good c1 --json
        holds ".culprit == \"$(git -C vm rev-parse "${pair#*:}")\""
    done
    sed -i 's/drains wraps/wraps/' vm/test_ring.py
    git -C vm diff >fix.patch
    git -C vm checkout -q .
    expect 0 farm verify "$id" --patch fix.patch
}

test_a_known_case_does_not_hide_a_crash() {
    project 'echo "--- FAIL: TestA (0.00s)"; echo FAIL
echo "vm: heap.c:12: sweep: Assertion \`live'\'' failed."; exit 1'
    night 1
    titles '["TestA failed in unit", "assert in sweep: live"]'
}

# The script prints what a Go test program prints when its only test skips itself, and has the text
# by which such programs are known.
test_go_is_asked_to_name_its_skips() {
    cat >ring.test <<'END'
#!/bin/sh
# testing: warning: no tests to run
[ "$1" != -test.v ] || printf '=== RUN   TestA\n--- SKIP: TestA (0.00s)\n'
echo PASS
END
    chmod +x ring.test
    project 'timeout 60 ./ring.test'
    night 3
    project './ring.test -test.v=false'
    night 0
}

test_go_in_a_shell_and_lists_of_tests() {
    # It prints what a Go test program prints, if its one test passes or, given Skips, skips.
    cat >ring.c <<'END'
#include <stdio.h>
#include <string.h>
const char marker[] = "testing: warning: no tests to run";
int main(int count, char **words)
{
    if (count > 1 && !strcmp(words[1], "-test.v"))
        printf("=== RUN   TestA\n--- %s: TestA (0.00s)\n", strcmp(words[count - 1], "Skips") ? "PASS" : "SKIP");
    puts("PASS");
}
END
    gcc ring.c -o ring.test
    begin_tests "$(uname -m)" native
    script quiet '#!/bin/sh' './ring.test "$@"'
    add_test skips 'skip: it ran no case' 'true; timeout 60 ./ring.test -test.run Skips | cat'
    add_test passes pass 'test -x ./ring.test && X=1 ./ring.test | cat'
    add_test script 'skip: *ring.test -test.v*' './quiet -test.run Skips'
    add_test verbose-script pass './quiet -test.v'
    add_test go-list 'skip: ring.test only listed its tests*' './ring.test -test.list .'
    printf '%s\n' '#include <gtest/gtest.h>' 'TEST(Ring, Wraps) {}' \
        'int main(int n, char **words) { testing::InitGoogleTest(&n, words); return RUN_ALL_TESTS(); }' >unit.cpp
    g++ unit.cpp -lgtest -o unit
    add_test list 'skip: unit only listed its tests*' './unit --gtest_list_tests'
    add_test list-by-variable 'skip: unit only listed its tests*' ./unit 'env = { GTEST_LIST_TESTS = "1" }'
    add_test list-then-run pass './unit --gtest_list_tests; ./unit'
    check_outcomes 1
}

test_accents_keep_cases_apart() {
    local encoding
    for encoding in ISO-8859-1 UTF-16 UTF-16BE; do
        printf '<?xml version="1.0" encoding="%s"?><testsuite>%s</testsuite>' "$encoding" \
            "$(printf '<testcase name="%s"><failure/></testcase>' 'é<T>' 'è<T>')" | iconv -f UTF-8 -t "$encoding" >said
        project 'cp said r.xml' 'results = "r.xml"'
        night '[01]'
        titles '["è<T> failed in unit", "é<T> failed in unit"]'
    done
}

test_rust_cases_that_fail_at_one_place_stay_apart() {
    echo 'running 2 tests' >said
    for name in a b; do
        printf -- "---- %s stdout ----\nthread '%s' panicked at r.rs:2:7:\nassertion failed: x\n\n" $name $name
    done >>said
    printf 'failures:\n    a\n    b\n\ntest result: FAILED. 0 passed; 2 failed\n' >>said
    project 'cat said; exit 101' 'files = ["said"]'
    night 1
    titles '["a failed in unit: assert in r.rs: x", "b failed in unit: assert in r.rs: x"]'
    expect 0 farm show 1 --json
    holds '.example.findings[0].log_line == 3'
}

test_other_tests_are_told_apart_by_their_error_line() {
    project 'cat said; echo "1 of 9 tests failed"; exit 1' 'files = ["said"]'
    : >said
    night 1
    echo 'error: test_open: got 3' >said
    night 1
    echo 'error: test_open: got 41' >said
    night 0
    echo 'error: test_close: got 3' >said
    night 1
    titles '["exit status 1 in unit", "exit status 1 in unit: error: test_close: got 3",
        "exit status 1 in unit: error: test_open: got 3"]'
}

test_the_end_of_the_log_is_shown_but_needs_the_token() {
    project 'seq 1000 1040; echo "password=<hunter2>"; exit 3'
    expect 1 farm run --no-chaos --runs 1 --report report
    expect 0 farm show 1
    contains out 'password=<hunter2>'
    lacks out '    1005'
    expect 0 farm show 1 --json
    holds '.example.log_tail | startswith("1022\n") and endswith("<hunter2>")'
    expect 0 farm export 1 -o bug.tar.gz
    contains bug.md 'password=<hunter2>'
    lacks bug.md 1021
    contains report/index.html 'exit status 3'
    equal "$(grep -rl hunter2 report || true)" ''
    serve 127.0.0.1:0
    for path in /clusters/1 /api/clusters/1; do
        answers 200 "$path"
        lacks out hunter2
        authorized 200 "$path"
        contains out hunter2
    done
}

test_an_unescaped_name_does_not_lose_the_failure() {
    echo '<assembly><test name="List<T>.Add" result="Fail"/></assembly>' >given
    project 'cp given r.xml' 'results = "r.xml"'
    night 1
    titles '["List<T>.Add failed in unit"]'
}

test_a_failing_todo_of_node_is_no_failure() {
    local todo=('✖ later (0.9ms) # TODO' '  Error: x' '      at TestContext.<anonymous> (/t.js:2:33)' '')
    printf '%s\n' "${todo[@]}" '✔ ok (0.1ms)' 'ℹ tests 2' 'ℹ pass 1' 'ℹ fail 0' 'ℹ todo 1' '' \
        '✖ failing tests:' '' 'test at t.js:2:1' "${todo[@]}" >node.log
    expect 0 farm import --arch x64 --json node.log
    holds '[.passed, .failed] == [1, 0]'
    sed -i 's/ # TODO//; s/fail 0/fail 1/' node.log
    expect 0 farm import --arch x64 --json node.log
    holds '[.passed, .failed] == [0, 1]'
}

test_triage_reads_results_as_import_does() {
    mkdir ci
    echo '<testsuite><testcase name="a"><failure message="bad"/></testcase><testcase name="b">
        <error/></testcase></testsuite>' >ci/junit.xml
    printf '1..1\nok 1\nok 2\n' >ci/plan.tap
    printf -- '--- FAIL: TestA (0.00s)\nFAIL\n' >ci/go.log
    printf '1/1 Test #1: a ...   Passed  0.1 sec\n100%% tests passed, 0 tests failed out of 1\n' >ci/ctest.log
    expect 0 farm import --arch x64 --json ci
    holds '.passed == 1 and .failed == 3 and (.clusters | length) == 4'
    echo '<project/>' >ci/pom.xml
    expect 0 farm triage --json ci
    holds 'map(.title) == [null, "TestA failed", "a failed: bad", "test 2 is outside the plan 1..1", null]'
    holds '.[2].failures | map(.case) == ["a", "b"] and .[0].cluster != .[1].cluster'
}

run_cases
