#!/usr/bin/env bash
# Tests that are found in a build, and programs that are split into their cases.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/outcomes.sh"

commit() {
    [ -d .git ] || git init -q
    git add -A -- . ':!farm.toml' ':!out' ':!err'
    git -c user.name=test -c user.email=test@example.com commit -qm change
}

quiet_farm() { printf '%s\n' '[crosscheck]' 'enabled = false' '[chaos]' 'share = 0' >>farm.toml; }

# planned [OPTION...]: the names of the tests, in order, on one line.
planned() { farm plan --json "$@" | jq -r '[.cells[].test] | unique | join(" ")'; }

# outcome_is TEST GLOB
outcome_is() {
    # shellcheck disable=SC2053
    [[ $(outcomes_of "$1") == $2 ]] || fail "$1 gave '$(outcomes_of "$1")', not '$2'"
}

# It does what its first argument says.
write_probe() {
    cat >probe.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (!strcmp(what, "say"))
        return puts(argv[2]), atoi(argv[3]);
    if (!strcmp(what, "env"))
        return !getenv(argv[2]) || strcmp(getenv(argv[2]), argv[3]);
    if (!strcmp(what, "read") || !strcmp(what, "write"))
        return !fopen(argv[2], *what == 'r' ? "r" : "w");
    if (!strcmp(what, "abort"))
        abort();
    return 0;
}
END
    mkdir data
    echo x >data/input
}

test_ctest() {
    write_probe
    cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(toy C)
option(TOY_BUILD_TESTS "Build the tests" OFF)
option(TOY_BUILD_BENCHMARKS "Build the benchmarks" ON)
if(TOY_BUILD_BENCHMARKS OR NOT TOY_BUILD_TESTS)
  return()
endif()
enable_testing()
add_executable(probe probe.c)
add_custom_command(TARGET probe POST_BUILD COMMAND probe write made-by-the-build)
function(probe name properties)
  add_test(NAME ${name} COMMAND probe ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS toy ${properties})
endfunction()
probe(generated "" read made-by-the-build)
probe(folder "WORKING_DIRECTORY;${CMAKE_SOURCE_DIR}/data" read input)
probe(env "ENVIRONMENT;A={build};ENVIRONMENT_MODIFICATION;A=path_list_append:b" env A {build}:b)
probe(slow "TIMEOUT;700")
probe(fails "" say no 3)
probe(will-fail "WILL_FAIL;ON" say no 3)
probe(did-not-fail "WILL_FAIL;ON")
probe(matches "PASS_REGULAR_EXPRESSION;^a{1}" say a{1} 3)
probe(no-match "PASS_REGULAR_EXPRESSION;^a{1}" say a 0)
probe(bad-output "FAIL_REGULAR_EXPRESSION;oops" say oops 0)
probe(skips "SKIP_RETURN_CODE;9" say no 9)
probe(disabled "DISABLED;ON" abort)
probe(set-up "FIXTURES_SETUP;file" write fixture)
probe(uses "FIXTURES_REQUIRED;file" read fixture)
END
    commit
    expect 0 farm init
    quiet_farm
    expect 0 farm plan --json
    holds '[.variants[].arch] | length == 4'
    expect 1 farm run --arch arm32 --runs 13
    local name
    for name in generated folder env slow will-fail matches set-up uses; do outcome_is $name pass; done
    outcome_is fails 'wrong exit: exit status 3*'
    outcome_is did-not-fail 'wrong exit: exit status 0*'
    outcome_is no-match 'wrong exit: did not print*'
    outcome_is bad-output 'wrong exit: printed: oops*'
    outcome_is skips 'skip: *'
    outcome_is disabled ''
    expect 0 farm plan --arch arm32 --test slow --json
    holds '.run.timeout_seconds == 700'

    # The tests are those of the commit, and an old name gets the new command.
    sed -i 's/(fails "" say no 3)/(fails "")/; s/^probe(slow.*/probe(added "" abort)/' CMakeLists.txt
    commit
    expect 1 farm run --arch arm32 --runs 2 --test added --test fails --test slow
    outcome_is added '*SIGABRT*'
    outcome_is fails $'pass\nwrong exit*'
    contains err 'Not tested: slow on arm32'
    expect 0 farm verify "$(farm clusters --json | jq -r 'first(.[] | select(.title | contains(" fails")).id)')" --rev HEAD
}

test_meson() {
    write_probe
    echo "option('tests', type: 'feature', value: 'disabled')" >meson_options.txt
    cat >meson.build <<'END'
project('toy', 'c')
if get_option('tests').enabled()
  probe = executable('probe', 'probe.c', build_by_default: false)
  test('folder', probe, args: ['read', 'input'], workdir: meson.current_source_dir() / 'data')
  test('file', probe, args: ['read', files('data/input')], timeout: 90)
  test('env', probe, args: ['env', 'A', 'b'], env: {'A': 'b'}, suite: 'one')
  test('env', probe, args: ['env', 'A', 'c'], env: {'A': 'b'}, suite: 'two')
  test('should-fail', probe, args: ['say', 'no', '1'], should_fail: true)
  test('should-crash', probe, args: 'abort', should_fail: true)
  test('did-not-fail', probe, should_fail: true)
  test('skips', probe, args: ['say', 'no', '77'])
  test('tap', probe, args: ['say', '1..1\nnot ok 1 a', '0'], protocol: 'tap')
  test('hard-error', probe, args: ['say', 'no', '99'], should_fail: true)
  test('tap-should-fail', probe, args: ['say', '1..1\nnot ok 1 a', '0'], protocol: 'tap', should_fail: true)
  test('tap-did-not-fail', probe, args: ['say', '1..1\nnot ok 1 # TODO', '0'], protocol: 'tap', should_fail: true)
endif
END
    commit
    expect 0 farm init
    quiet_farm
    expect 1 farm run --arch aarch64 --runs 12
    local name
    for name in folder file one/env should-fail should-crash tap-should-fail; do outcome_is $name pass; done
    for name in two/env did-not-fail tap hard-error tap-did-not-fail; do outcome_is $name 'wrong exit*'; done
    outcome_is skips 'skip: *'
    expect 0 farm plan --arch aarch64 --test file --json
    holds '.run.timeout_seconds == 90'
}

test_a_build_with_no_tests_is_not_a_pass() {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(toy NONE)' >CMakeLists.txt
    commit
    expect 0 farm init
    expect 3 farm run --arch x86-64 --runs 1
    outcome_is ctest 'skip: there is no *CTestTestfile.cmake*'
}

test_gtest() {
    cat >t.cc <<'END'
#include <gtest/gtest.h>
TEST(Ring, Wraps) {}
TEST(Ring, Breaks) { FAIL(); }
TEST(Ring, DISABLED_Old) { FAIL(); }
struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, Fit) {}
INSTANTIATE_TEST_SUITE_P(Small, Sizes, testing::Values(1, 2));
END
    mkdir bin
    g++ t.cc -o bin/t -lgtest -lgtest_main -pthread
    begin_tests "$HOST_ARCH" qemu-user
    printf '%s\n' '[[test]]' 'glob = "bin/*"' 'cases = "auto"' 'ignore = "*/1"' >>farm.toml
    expect 1 farm run --runs 3
    equal "$(planned)" 't/Ring.Breaks t/Ring.Wraps t/Small/Sizes.Fit/0'
    outcome_is t/Ring.Wraps pass
    outcome_is t/Ring.Breaks 'wrong exit: 1 case failed*'

    echo 'shards = 3' >>farm.toml
    expect 0 farm plan --json
    holds '.total > 1 and all(.cells[]; .test | test("^t/shard-[123]-of-3$"))'
    holds '[.cells[].command[-1] | ltrimstr("--gtest_filter=") | split(":")[]] | sort ==
        ["Ring.Breaks", "Ring.Wraps", "Small/Sizes.Fit/0"]'
}

test_catch2() {
    cat >t.cc <<'END'
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#endif
TEST_CASE("adds, then [checks] *", "[tag]") { REQUIRE(true); }
TEST_CASE("adds") { REQUIRE(false); }
TEST_CASE("hidden", "[.]") { REQUIRE(false); }
END
    local libraries=(-lCatch2Main -lCatch2)
    [ ! -e /usr/include/catch2/catch.hpp ] || libraries=() # Version 2 is only a header.
    g++ t.cc -o t "${libraries[@]}"
    begin_tests "$HOST_ARCH" qemu-user
    printf '%s\n' '[[test]]' 'command = "./t"' 'cases = "catch2"' >>farm.toml
    expect 1 farm run --runs 2
    outcome_is 't/adds, then [checks] *' pass
    outcome_is t/adds 'wrong exit*'
    outcome_is t/hidden ''
}

test_a_listing_command() {
    cat >cases.c <<'END'
#include <stdio.h>
#include <string.h>
int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "--names"))
        return printf("cases:\n* good\n* it's bad\n* on%zu\n", 8 * sizeof(void *)), 0;
    return argc == 3 && strchr(argv[2], '\'');
}
END
    commit
    begin_tests arm32 qemu-user
    cat >>farm.toml <<'END'
[project]
repo = "."
[build]
command = "$FARM_CC cases.c -o $FARM_OUT/cases"
[[test]]
name = "direct"
command = "{build}/cases"
cases = { list = "--names", pattern = '^\* (.*)', run = ["--only", "{case}"] }
[[test]]
name = "shell"
command = "cd /tmp; {build}/cases {cases}"
cases = { list_command = ["echo", "it's"], run = ["--only", "{case}"] }
[[test]]
name = "silent"
command = "{build}/cases"
cases = { list = "--wrong" }
END
    expect 1 farm run --runs 5
    outcome_is direct/good pass
    outcome_is direct/on32 pass
    outcome_is "direct/it''s bad" 'wrong exit*'
    outcome_is "shell/it''s" 'wrong exit*'
    outcome_is 'silent/*' 'skip: its cases could not be listed*'

    # The listing is kept with the build.
    sed -i s/good/kept/ .farm/builds/*/cases/*
    equal "$(planned --test direct)" "direct/it's bad direct/kept direct/on32"
}

test_a_placeholder_in_a_name_stays_text() {
    begin_tests x86-64 qemu-user
    cat >>farm.toml <<'END'
[[test]]
name = "names"
command = 'case {cases} in ?seed?) ;; *) exit 1 ;; esac'
cases = { list_command = ["printf", "{%s}", "seed"] }
[[test]]
name = "doubled"
command = ["sh", "-c", 'case $1 in ?seed?) ;; *) exit 1 ;; esac', "sh", "{{seed}}"]
END
    expect 0 farm run --runs 2 --json
    holds '.passed == 2'
}

test_mistakes() {
    local keys message
    while IFS='|' read -r keys message; do
        printf '[[test]]\n%b\n' "$keys" >farm.toml
        expect 2 farm plan
        contains err "$message"
    done <<'END'
from = "ctest"\ncommand = "a"|take out 'command'
from = "ctest"|{build} stands for nothing here
command = "a"\ncases = "gtst"|did you mean 'gtest'
command = "a"\nshards = 2|'shards' needs 'cases'
command = "a; b"\ncases = "gtest"|has no {cases}
command = "a"\ncases = { list = "-l", run = "-r" }|'run' has no {case}
command = "a"\ncases = { list = "-l" }\nshards = 2|takes only one
END
}

test_a_glob_of_programs() {
    write_probe
    mkdir bin
    compile arm32 probe.c -o bin/probe
    compile arm32 -shared -fPIC probe.c -o bin/libprobe.so
    compile arm32 -c probe.c -o bin/probe.o
    ar rc bin/libunity.a bin/probe.o
    echo all: >bin/Makefile
    script bin/script '#!/bin/sh'
    begin_tests arm32 qemu-user
    printf '%s\n' '[[test]]' 'glob = "bin/*"' >>farm.toml
    equal "$(planned)" 'probe script'
}

test_hunt_finds_the_hosts_libraries() {
    printf '%s\n' '#include <sqlite3.h>' 'int main(void) { return !sqlite3_libversion_number(); }' >q.c
    gcc q.c -o q -lsqlite3
    expect 0 farm hunt --runs 3 --json -- ./q
    holds '.passed == 3'
}

test_hunt_stops_at_a_missing_library() {
    echo 'int f(void) { return 0; }' >f.c
    echo 'int f(void); int main(void) { return f(); }' >m.c
    compile aarch64 -shared -fPIC f.c -o libgone.so
    compile aarch64 m.c -o m -L. -lgone
    rm libgone.so
    expect 3 farm hunt -j 1 --json -- ./m
    holds '.runs == 1 and .infra_errors == 1'
    contains err LD_LIBRARY_PATH
}

test_hunt_takes_codes_and_patterns() {
    write_probe
    compile x86-64 probe.c -o probe
    expect 0 farm hunt --runs 2 --pass-codes 3,100 --pass-pattern '^fine' -- ./probe say fine 100
    expect 1 farm hunt --runs 2 --no-chaos --pass-codes 100 -- ./probe
    expect 1 farm hunt --runs 2 --no-chaos --pass-pattern '^fine' -- ./probe say bad 0
    expect 1 farm hunt --runs 2 --no-chaos --fail-pattern bad -- ./probe say bad 0
    expect 3 farm hunt --runs 2 --skip-codes 9 -- ./probe say no 9
    expect 3 farm hunt --runs 2 --skip-pattern no -- ./probe say no 0
    expect 2 farm hunt --pass-codes 256 -- ./probe
    expect 2 farm hunt --fail-pattern '(' -- ./probe
}

run_cases
