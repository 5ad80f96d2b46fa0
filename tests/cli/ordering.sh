#!/usr/bin/env bash
# Missing barriers: finding, explaining, verifying and bisecting them. The searches are random, so each
# is allowed far more runs than it needs. tests/unit/litmus.c checks the memory model itself.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"
races=$FARM_SOURCE/tests/races/ordering

marked() { grep -n "/\* $1 \*/" "$2" | cut -d: -f1 | paste -sd,; }

# finds ARCH PROGRAM FLAG...: leaves what `show` says of its cluster in ./out, and the cluster's id in $id.
finds() {
    local source=$races/$2.c
    compile "$1" -O2 "${@:3}" "$source" -o racy
    expect 1 farm hunt --json --runs 5000 -- ./racy
    id=$(field '.clusters[0].id')
    expect 0 farm show --json "$id"
    holds '.needs_reordering and .recipe.exact and .cross_check.verdict == "unknown"'
    holds ".suspects[0] | .role == \"overtaken\" and (.line | IN($(marked overtaken "$source")))"
    holds ".suspects[1] | .role == \"overtook\" and (.line | IN($(marked overtakes "$source")))"
}

test_a_missing_release_is_explained() {
    finds aarch64 publish
    holds '.race.missing_barrier | test("store in .*publish.c:19 overtook its earlier store in .*publish.c:1[78], and thread . saw that in .*publish.c:31.*a release")'
    expect 0 farm show "$id"
    contains out 'which no other thread sees yet'
    contains out 'A barrier is missing.'
    expect 0 farm export "$id"
    contains "cluster-$id.md" 'A barrier is missing.'
    expect 1 farm repro --json --runs 4 "$id"
    holds '.failed == 4'
    lacks err 'Not exact'
    expect '[0-9]' farm confirm --json "$id"
    holds '.verdict == "unknown" and (.summary | contains("native worker"))'
}

test_a_missing_acquire_is_explained() {
    finds arm32 ready_flag
    holds '.race.missing_barrier | test("load in .*ready_flag.c:26 overtook its earlier load in .*ready_flag.c:25, and so missed .*ready_flag.c:14.*an acquire")'
}

test_a_store_in_the_c_library_is_named_by_its_caller() {
    finds aarch64 mailbox
    rm -rf .farm
    finds arm32 mailbox
}

test_x86_lets_a_load_overtake_a_store() {
    finds x86-64 dekker
    holds '.race.missing_barrier | contains("a full fence")'
}

test_a_load_overtakes_two_stores() { finds x86-64 peterson; }

# never_fails ARCH PROGRAM FLAG...
never_fails() {
    compile "$1" -O2 "${@:3}" "$races/$2.c" -o correct
    expect 0 farm hunt --json --runs 40 -- ./correct
    holds '.runs == 40'
}

test_the_kernel_makes_barriers_in_other_threads() {
    never_fails aarch64 dekker -DFIXED -DASYMMETRIC=1
    never_fails arm32 dekker -DFIXED -DASYMMETRIC=2
    never_fails aarch64 dekker -DFIXED -DASYMMETRIC=3
}

test_nothing_stays_reordered_through_a_sleep() { never_fails aarch64 settles; }

test_threads_on_one_processor_stay_in_order() { never_fails aarch64 pinned; }

commit_all() { git -C vm add -A && git -C vm commit -q --allow-empty -m "$1"; }

# Shrinking stops when `farm run` does.
runs_until_explained() {
    expect '[01]' farm run --runs 200
    is_true "SELECT count(*) FROM recipes WHERE race LIKE '%barrier is missing%'"
}

test_verify_and_bisect() {
    git init -q -b main vm
    cp "$races/common.h" vm
    { echo '#define FIXED' && cat "$races/card_mark.c"; } >vm/main.c
    commit_all first
    commit_all second
    sed -i 1d vm/main.c
    commit_all 'Drop a barrier'
    commit_all last
    toy_farm '["aarch64"]'
    printf '[chaos]\nshare = 1\n' >>farm.toml
    eventually runs_until_explained

    sed -i 's/NEEDS_RELEASE/RELEASE/' vm/main.c
    git -C vm diff >release.diff
    git -C vm checkout -q .
    expect 0 farm verify --json 1 --patch release.diff
    holds '.verdict == "fixed"'
    expect 0 farm bisect 1 --good HEAD~3
    contains out 'Drop a barrier'
}

run_cases
