#!/usr/bin/env bash
# A commit that breaks the build, or the loading of a test, is the project's failure.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"

# commit MESSAGE: whatever is in ./vm. Prints its hash.
commit() {
    git -C vm add -A
    git -C vm commit -q --allow-empty -m "$1"
    git -C vm rev-parse HEAD
}

# scripted_farm TEST-LINE: for x86-64, built by vm/build.sh.
scripted_farm() {
    toy_commit first
    toy_farm '["x86-64"]'
    sed -i 's|^command = ".FARM_CC.*|command = "./build.sh"|; /^command = \[/d' farm.toml
    echo "$1" >>farm.toml
    printf '#!/bin/sh -e\n' >vm/build.sh
    chmod +x vm/build.sh
}

# Leaves the commit that breaks arm32 in $culprit.
break_arm32() {
    toy_commit first
    toy_commit second 'seed++;'
    toy_commit breaks $'\n#ifdef __arm__\nnone++;\n#endif'
    culprit=$(git -C vm rev-parse HEAD)
    toy_commit 'moves the error' $'\n\n\n#ifdef __arm__\nnone++;\n#endif'
}

test_compile_error_fails_the_night_and_is_bisected() {
    break_arm32
    toy_farm '["x86-64", "arm32"]'
    expect 1 farm run --runs 6 --fail-on any --report report
    holds '.new | length == 1 and (.[0].title | test("build failed.*none.* undeclared"))' report/report.json
    contains report/junit.xml '<failure message="the build failed'
    lacks report/index.html undeclared
    equal "$(grep -l undeclared report/*.html || true)" ''
    id=$(field '.new[0].id' report/report.json)
    expect 1 farm run --runs 6 --fail-on new
    expect 0 farm show "$id"
    expect 2 farm repro "$id"
    contains err 'farm builds make'
    expect 2 farm verify "$id" --rev main~2
    expect 0 farm bisect "$id" --json
    holds ".culprit | tostring | contains(\"$culprit\")"

    toy_commit 'another error' $'\n#ifdef __arm__\nother++;\n#endif'
    expect 1 farm run --runs 6 --json
    holds '.clusters | length == 1 and .[0].new'
    toy_commit mended
    expect 0 farm run --runs 6 --fail-on any
    git -C vm revert --no-edit HEAD >/dev/null
    expect 1 farm run --runs 6 --json
    holds '.clusters | length == 1 and .[0].new'
    expect 0 farm bisect "$(field '.clusters[0].id')" --json
    holds ".culprit | tostring | contains(\"$(git -C vm rev-parse HEAD)\")"
    expect 1 farm run --runs 6 --json
    holds '.clusters | length == 1 and (.[0].new | not)'
}

test_night_with_no_build_waits_for_the_bisection() {
    break_arm32
    toy_farm '["arm32"]'
    expect 1 farm run --for 1h --fail-on new --report report
    lacks err Trouble
    holds ".culprits[0].text | contains(\"${culprit:0:10}\")" report/report.json
    expect 3 farm run --runs 2 --fail-on never
}

test_whose_fault_a_failed_build_is() {
    scripted_farm 'command = ["{build}/vm", "1"]'
    for line in 'no-such-compiler main.c' 'kill -KILL $$' \
        'echo "gcc: fatal error: Killed signal terminated program cc1"; exit 1'; do
        printf '#!/bin/sh -e\n%s\n' "$line" >vm/build.sh
        commit host >/dev/null
        expect 3 farm run --runs 2 --json
        holds '.clusters == []'
    done
    printf '#!/bin/sh\noptional-tool\n$FARM_CC main.c\n' >vm/build.sh
    toy_commit 'quotes a message' 'die("out of memory", none);'
    expect 1 farm run --runs 2
    rm vm/build.sh
    commit 'loses its script' >/dev/null
    expect 1 farm run --runs 2
}

# library_farm: vm calls answer() in libanswer.so.
library_farm() {
    scripted_farm 'command = ["{build}/vm", "1"]'
    echo 'int answer(void) { return 0; }' | tee vm/answer.c >vm/stub.c
    cat >>vm/build.sh <<'END'
$FARM_CC -shared -fPIC stub.c -o libanswer.so
$FARM_CC main.c -L. -lanswer -Wl,-rpath,'$ORIGIN' -o $FARM_OUT/vm
$FARM_CC -shared -fPIC answer.c -o $FARM_OUT/libanswer.so
END
    toy_commit library 'int answer(void); seed += answer();'
}

test_lost_symbol_and_library() {
    mkdir "$(printf 'long%.0s' {1..40})"
    cd long*
    library_farm
    expect 0 farm run --runs 2
    sed -i s/answer/renamed/ vm/answer.c
    culprit=$(commit renames)
    commit later >/dev/null
    expect 1 farm run --runs 3 --fail-on new --json
    holds '.infra_errors == 0 and (.clusters | map(.title) == ["load error: undefined symbol: answer"])'
    expect 0 farm bisect "$(field '.clusters[0].id')" --json
    holds ".culprit | tostring | contains(\"$culprit\")"

    sed -i '$d' vm/build.sh
    commit 'does not install it' >/dev/null
    expect 1 farm run --runs 3 --fail-on new --json
    holds '.clusters | length == 1 and (.[0].title | startswith("load error: libanswer.so: cannot open"))'
}

test_lost_symbol_on_a_worker() {
    library_farm
    sed -i s/answer/renamed/ vm/answer.c
    commit renames >/dev/null
    sed -i 's/x86-64/arm32/' farm.toml
    start_controller --runs 2
    start_worker one
    await_farm 1
    holds '.clusters | map(.title) == ["load error: undefined symbol: answer"]' run.out
}

test_library_that_the_image_lacks() {
    scripted_farm 'command = ["{build}/vm", "1"]'
    mkdir "$PWD-host"
    echo 'int answer(void) { return 0; }' | compile x86-64 -shared -xc - -o "$PWD-host/libhost.so"
    echo "\$FARM_CC main.c -L$PWD-host -lhost -o \$FARM_OUT/vm" >>vm/build.sh
    toy_commit library 'int answer(void); seed += answer();'
    expect 3 farm run --runs 2 --json
    holds '.infra_errors == 2 and .clusters == []'
}

test_a_program_that_a_commit_loses() {
    scripted_farm 'command = ["{build}/vm", "1"]'
    printf '[[test]]\nname = "%s"\ncommand = "%s"\n' timed 'timeout 60 {build}/vm 1' \
        moves 'cd {build} && ./vm 1' script '{source}/check.sh' kept '{build}/kept 1' \
        never '{build}/never' >>farm.toml
    printf '#!/bin/sh\n' >vm/check.sh
    chmod +x vm/check.sh
    echo '$FARM_CC main.c -o $FARM_OUT/kept' >>vm/build.sh
    commit 'has no vm yet' >/dev/null
    echo 'cp $FARM_OUT/kept $FARM_OUT/vm' >>vm/build.sh
    commit 'builds vm' >/dev/null
    expect 0 farm run --runs 6 --no-chaos --fail-on any
    expect 0 farm run --runs 6 --no-chaos --fail-on any --rev main~1

    commit before >/dev/null
    sed -i '$d' vm/build.sh
    culprit=$(commit 'loses vm')
    chmod -x vm/check.sh
    commit after >/dev/null
    expect 1 farm run --runs 6 --no-chaos --fail-on new --json
    holds '[.failed, .passed, .skipped] == [4, 1, 1]'
    holds '.clusters | map(.title) | sort == ["load error: check.sh is not executable", "load error: vm is missing"]'
    id=$(field '.clusters[] | select(.title | contains("vm")).id')
    expect 0 farm bisect "$id" --json
    holds ".culprit | tostring | contains(\"$culprit\")"
    expect 0 farm verify "$id" --rev main~2 --confidence 0.9

    start_controller --runs 6
    start_worker one
    await_farm 1
    holds '.failed >= 4 and .infra_errors == 0' run.out
}

test_a_header_or_library_that_the_host_lacks() {
    scripted_farm 'command = ["{build}/vm", "1"]'
    echo '$FARM_CC main.c -o $FARM_OUT/vm $(cat libraries)' >>vm/build.sh
    echo -labsent >vm/libraries
    commit 'needs a library' >/dev/null
    expect 3 farm run --runs 2 --json
    holds '.clusters == [] and (.not_tested[0].reason | contains("cannot find -labsent"))'
    : >vm/libraries
    toy_commit 'needs a header' $'\n#include <absent/absent.h>\n'
    expect 3 farm run --runs 2 --json
    holds '.clusters == []'

    toy_commit 'forgets its own' $'\n#include "absent.h"\n'
    expect 1 farm run --runs 2
    toy_commit 'is for another processor' $'\n#include <arm_neon.h>\n'
    expect 1 farm run --runs 2
    toy_commit builds
    expect 0 farm run --runs 2
    toy_commit 'breaks what built' $'\n#include <absent/absent.h>\n'
    expect 1 farm run --runs 2
}

test_the_error_is_quoted_and_not_its_echo() {
    scripted_farm 'command = ["{build}/vm", "1"]'
    echo make >>vm/build.sh
    printf 'all:\n\t$$FARM_CC main.c main.c\n' >vm/Makefile
    commit 'defines it twice' >/dev/null
    expect 1 farm run --runs 2 --json
    holds '.clusters[0].title | contains("multiple definition of") and (contains("first defined") | not)'
    printf 'all:\n\t./generate\n' >vm/Makefile
    commit 'lacks a script' >/dev/null
    expect 1 farm run --runs 2 --json
    holds '.clusters[0].title | contains("./generate: No such file")'
}

test_vanished_test_is_named() {
    scripted_farm $'glob = "{build}/t-*"\ncommand = ["{file}", "1"]'
    echo 'for name in a b c; do $FARM_CC main.c -o $FARM_OUT/t-$name; done' >>vm/build.sh
    commit three >/dev/null
    expect 0 farm run --runs 3
    sed -i 's/a b c/a/' vm/build.sh
    commit one >/dev/null
    echo 'ignore = ["t-c"]' >>farm.toml
    for _ in first second; do
        expect 0 farm run --runs 3 --report report
        holds '.untested | map(.cells[]) == ["alloc/t-b/x86-64/normal"]' report/report.json
        contains report/report.txt 'alloc/t-b has vanished'
        contains report/junit.xml 'alloc/t-b has vanished'
    done
    git -C vm revert --no-edit HEAD >/dev/null
    expect 0 farm run --runs 3 --report report
    holds '.untested == []' report/report.json
}

test_and_list_does_not_hide_an_error() {
    toy_commit broken 'none++;'
    toy_farm '["x86-64"]'
    sed -i 's|^command = ".FARM_CC.*|command = "$FARM_CC main.c -o vm \&\& cp vm $FARM_OUT\\necho built"|' farm.toml
    expect 1 farm run --runs 2
    contains out undeclared
}

run_cases
