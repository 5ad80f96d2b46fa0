#!/usr/bin/env bash
# `farm verify` of a cluster that was seen in several cells.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/two_bugs.sh
. "$(dirname "$0")/../support/two_bugs.sh"

# patch_to NAME CONDITION: NAME.diff leaves the heap's bug only where CONDITION holds.
patch_to() {
    set_bug HEAP "($2)"
    git -C vm diff >"$1.diff"
    git -C vm checkout -q .
}

test_a_fix_for_one_architecture_is_no_fix() {
    two_bugs '["arm32", "x86-64"]'
    expect 1 farm run --no-chaos --test heap --runs 4
    patch_to narrow 'sizeof(long) == 8'
    patch_to wide 'sizeof(long) == 4'
    patch_to both 0
    expect 1 farm verify 1 --patch narrow.diff
    contains out 'Not fixed: it failed again in the same way (test heap, on x86-64/normal)'
    expect 1 farm verify 1 --patch wide.diff --json
    holds '.verdict == "not fixed" and .cell == "heap/arm32/normal" and .candidate.recipe.failed > 0'
    expect 0 farm verify 1 --patch both.diff --json
    holds '.confidence >= 0.99 and [.cells[].verdict] == ["fixed", "fixed"]'
    expect 0 farm verify 1 --patch narrow.diff --arch arm32
    contains out 'For test heap, on x86-64/normal: left out'
    expect 2 farm verify 1 --patch narrow.diff --arch aarch64

    # A local build is for one architecture, and says nothing of the other.
    mkdir local
    patch -sd vm -p1 <both.diff
    compile x86-64 vm/main.c -o local/vm
    expect 3 farm verify 1 --build local --json
    holds '.verdict == "inconclusive" and .cell == "heap/arm32/normal"'
    expect 0 farm verify 1 --build local --arch x86-64
}

test_another_race_that_the_control_has_too_does_not_spoil_a_fix() {
    local source=$FARM_SOURCE/tests/races/other/two_races.c
    compile x86-64 "$source" -o racy
    compile x86-64 -DFIXED "$source" -o fixed
    compile x86-64 -DWORSE "$source" -o worse
    until [ -d .farm ] && farm show 1 >out && grep -q '^Cluster 1: SIGSEGV' out; do
        rm -rf .farm
        expect 1 farm hunt -j 1 --runs 3000 -- ./racy
    done
    cp -a .farm saved
    expect 0 farm verify --json 1 --build fixed
    holds '.verdict == "fixed" and .new_clusters == []'
    rm -r .farm
    mv saved .farm
    expect 3 farm verify --json 1 --build worse
    holds 'any(.new_clusters[].title; contains("seen == target"))'
}

test_a_second_bug_that_both_builds_have_is_named() {
    cat >second.c <<'END'
#include <stdlib.h>
__attribute__((constructor)) static void second_bug(void)
{
    if (strtoull(getenv("FARM_SEED"), 0, 10) % 4 == 0)
        exit(9);
}
END
    compile x86-64 "$FARM_SOURCE/tests/races/double_fetch.c" second.c -o racy
    compile x86-64 -DFIXED "$FARM_SOURCE/tests/races/double_fetch.c" second.c -o fixed
    until [ -d .farm ] && farm show 1 >out && ! grep -q 'exit status 9' out; do
        rm -rf .farm
        expect 1 farm hunt -j 1 --runs 3000 -- ./racy
    done
    expect 0 farm verify 1 --build fixed
    contains out "as the control does: cluster 2, exit status 9"
}

test_every_config_is_tried_and_one_that_is_gone_is_named() {
    two_bugs '["x86-64"]'
    sed -i 's/^archs.*/&\nconfigs = ["normal", "stress"]/' farm.toml
    printf '[config.stress]\nenv = { STRESS = "1" }\n' >>farm.toml
    expect 1 farm run --no-chaos --test heap --runs 4
    patch_to some '({ extern char *getenv(const char *); getenv("STRESS"); })'
    patch_to both 0
    expect 1 farm verify 1 --patch some.diff
    contains out 'Not fixed: it failed again in the same way (test heap, on x86-64/stress)'
    sed -i '/^configs/d; /config.stress/,$d' farm.toml
    expect 3 farm verify 1 --patch both.diff --json
    holds '.cell == "heap/x86-64/stress" and any(.cells[]; .verdict == "fixed")'
}

run_cases
