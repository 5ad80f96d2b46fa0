#!/usr/bin/env bash
# Presets and starters must really test their runtimes.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/outcomes.sh"

test_a_preset_needs_its_runtime() {
    echo 'int main(void) { return 0; }' >plain.c
    echo 'char *getenv(const char *); int main(void) { return !getenv("GOGC"); }' >reads.c
    mkdir -p {hotspot,openj9}/{bin,lib/server} openj9/lib/default
    compile arm32 plain.c -o plain
    compile arm32 reads.c -o reads
    cp plain hotspot/bin/java
    cp plain openj9/bin/java
    echo hs_err_pid >hotspot/lib/server/libjvm.so
    touch openj9/lib/{server/libjvm.so,default/libj9vm29.so}
    begin_tests arm32 qemu-user
    add_test hotspot pass hotspot/bin/java 'configs = "hotspot-xint"'
    add_test openj9 pass 'openj9/bin/java | cat' 'configs = "openj9-xint"'
    add_test openj9-on-hotspot 'skip: the config is for OpenJ9, and this java *' 'hotspot/bin/java | cat' 'configs = "openj9-xint"'
    add_test hotspot-on-openj9 'skip: the config is for HotSpot*' openj9/bin/java 'configs = "hotspot-xint"'
    add_test reads pass ./reads 'configs = "go-gogc1"'
    add_test script 'skip: *which did not run' 'true; true' 'configs = "go-gogc1"'
    add_test jtreg-drops 'skip: jtreg keeps *' 'hotspot/bin/java -jar /lib/jtreg.jar A.java' 'configs = "hotspot-xint"'
    add_test jtreg-passes pass 'env -i hotspot/bin/java -jar /lib/jtreg.jar -javaoptions:"$JAVA_TOOL_OPTIONS" A.java' 'configs = "hotspot-xint"'
    local preset
    for preset in gcstress0x3 go-gogc1 mono-verify python-devmode pony-noblock; do
        add_test $preset 'skip: the config is for *, and this plain *' ./plain "configs = '$preset'"
    done
    check_outcomes 1
}

test_a_native_harness_may_start_the_runtime() {
    echo 'int system(const char *); int main(void) { return system("true"); }' >harness.c
    echo 'int main(void) { return 0; }' >plain.c
    gcc harness.c -o harness
    gcc plain.c -o plain
    begin_tests "$HOST_ARCH" native
    add_test harness pass ./harness 'configs = "go-gogc1"'
    add_test plain 'skip: the config is for Go*' ./plain 'configs = "go-gogc1"'
    check_outcomes 1
}

test_the_cpython_starter_runs_cases() {
    mkdir tests
    printf '%s\n' 'def test_good() -> None: pass' 'def test_bad() -> None: assert False' >tests/test_a.py
    printf '%s\n' 'import unittest' 'class B(unittest.TestCase):' '    def test_b(self) -> None: pass' >tests/test_b.py
    expect 0 farm init
    sed -i 's/"pytest"]$/"pytest", "tests"]/' farm.toml
    printf '%s\n' '[crosscheck]' 'enabled = false' >>farm.toml
    expect 1 farm run --arch aarch64 --config python-devmode --runs 3 --no-chaos --json
    holds '.passed == 2 and .failed == 1'
    equal "$(outcomes_of pytest/tests/test_a.py::test_good)" pass
    equal "$(outcomes_of pytest/tests/test_b.py::B::test_b)" pass
}

# runner NAME RESULT [LINE]: a script that behaves as a merged runner with one case.
runner() {
    mkdir -p "$PWD-tests/$1"
    script "$PWD-tests/$1/$1.sh" '#!/bin/sh' 'echo "Running test: one"' "${3:-}" \
        "echo '<assemblies><assembly><collection><test name=\"one\" result=\"$2\"/></collection></assembly></assemblies>' >$1.tempLog.xml"
}

test_coreclr_kinds() {
    local tests=$PWD-tests
    runner fails Fail
    runner skips Pass 'echo SKIPPING EXECUTION BECAUSE it is incompatible'
    runner sibling Pass '[ -e ../plain/plain.sh ] || exit 1'
    mkdir "$tests"/{plain,silent}
    script "$tests/plain/plain.sh" '#!/bin/sh'
    script "$tests/silent/silent.sh" '#!/bin/sh'
    touch "$tests/silent/silent.MergedTestAssembly"
    begin_tests x86-64 qemu-user
    printf '%s\n' '[[test]]' 'runtime = "coreclr-wrapper"' "glob = '$tests/**/*.sh'" >>farm.toml
    printf '%s\n' 'fails/fails.sh|wrong exit: 1 of 1 case failed*' 'skips/skips.sh|skip: *' \
        'sibling/sibling.sh|pass' 'plain/plain.sh|pass' 'silent/silent.sh|skip: it wrote no results*' >"$PWD-expected"
    check_outcomes 1
    expect 0 farm plan --config gcstress0x3 --json
    holds '.run.timeout_seconds == 3600'
}

test_coreclr_without_its_disassembler_is_not_tested() {
    local refusal='echo coreclr_initialize failed - status: 0x80004005 >&2; exit 255'
    begin_tests x86-64 qemu-user
    add_test lacks 'skip: *External disassembler*' "echo External disassembler is not available. >&2; $refusal" 'runtime = "coreclr"'
    add_test broken 'wrong exit: *' "$refusal" 'runtime = "coreclr"'
    check_outcomes 1
}

run_cases
