#!/usr/bin/env bash
# `farm bisect -- COMMAND`, in repositories with no farm.toml.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# commit NAME: adds the file NAME, in a commit that is tagged with it.
commit() {
    echo "$1" >"$1"
    git add "$1"
    git commit -qm "Add $1"
    git tag "$1"
}

# history COUNT: enters a new repository with the commits c1 to cCOUNT.
history() {
    export FARM_CACHE=$PWD/cache
    git init -qb main 'my répo'
    cd 'my répo'
    printf 'out\nerr\n' >.git/info/exclude
    for n in $(seq "$1"); do commit "c$n"; done
}

culprit_is() { holds ".culprit == \"$(git rev-parse "$1")\" and .confidence >= 0.96"; }

# The failure comes on every fourth run of a commit, so that the test is flaky but the same every time.
flaky_script() {
    cat >check.sh <<END
#!/bin/sh
echo >>'$PWD/../runs-'\$FARM_COMMIT
[ ! -e $1 ] || [ \$((\$(wc -l <'$PWD/../runs-'\$FARM_COMMIT) % 4)) != 0 ]
END
    chmod +x check.sh
}

test_a_flaky_failure_with_the_checkout_untouched() {
    history 16
    flaky_script c11
    echo edited >c2
    before=$(find .git c2 -type f -printf '%p %T@\n' | sort | cksum)
    expect 0 farm bisect --json --good c1 --bad HEAD -- ./check.sh
    culprit_is c11
    holds '.revert.result == "confirms" and .without.hits == 0 and .parent.runs > 0'
    holds '.branches == ["main"] and (.tags | length) == 6'
    equal "$(find .git c2 -type f -printf '%p %T@\n' | sort | cksum)" "$before"
    [ ! -e .farm ] || fail "it left a .farm"
}

test_it_pauses_and_resumes() {
    history 16
    flaky_script c5
    expect 0 farm bisect --json --good c1 --builds 3 -- ./check.sh
    holds '.culprit == null and .verdict == "unfinished" and (.candidates | length) > 1'
    ends=$(field .ends.runs)
    expect 0 farm bisect --json --good c1 -- ./check.sh
    culprit_is c5
    holds "(.ends.runs | numbers) < 2 * $ends"
}

test_commits_that_cannot_be_tested_leave_candidates() {
    history 10
    expect 0 farm bisect --json --good c1 -- sh -c '[ ! -e c5 ] || [ -e c7 ] || exit 125; [ ! -e c6 ]'
    holds '.culprit == null and .verdict == "ambiguous" and (.confidence | numbers) < 0.5'
    holds '[.candidates[].subject] == ["Add c5", "Add c6", "Add c7"]'
}

test_wrong_and_missing_ends() {
    history 12
    expect 0 farm bisect --json --good c8 -- test ! -e c3
    culprit_is c3
    expect 0 farm bisect -j 2 -- sh -c '[ ! -e c9 ] || kill -SEGV $$'
    contains out "Brought in by $(git rev-parse --short=12 c9) (Add c9)"
    expect 0 farm bisect --json -- false
    holds '.culprit == null and .verdict == "not-in-history"'
    expect 2 farm bisect --good c8 --bad c2 -- false
    contains err --fix
    expect 2 farm bisect --good c1 -- ./missing
    contains err missing
    expect 2 farm bisect --good c1 -- sh -c 'exit 127'
    contains err 'status 127'
    expect 3 farm bisect --good c1 -- sh -c 'exit 255'
}

test_side_branches() {
    history 4
    git checkout -qb side c1
    for name in s1 s2 s3; do commit $name; done
    git checkout -q main
    git merge -q side -m Merge
    commit c5
    expect 0 farm bisect --json --good c2 -- test ! -e s2
    culprit_is s2
    expect 0 farm bisect --json --good c2 --first-parent -- test ! -e s2
    culprit_is HEAD~
    # The side branch never had the bug of c2, but one of its commits is the fix.
    expect 0 farm bisect --json --fix --bad c3 -- sh -c '[ ! -e c2 ] || [ -e s2 ]'
    culprit_is s2
    expect 0 farm bisect --json --fix --first-parent --bad s1 -- sh -c '[ ! -e s1 ] || [ -e c5 ]'
    culprit_is c5
    holds ".bad == \"$(git rev-parse HEAD~)\""
    expect 0 farm bisect --json --fix --bad c3 -- false
    holds '.culprit == null and (.summary | startswith("not fixed"))'
}

test_a_path_filter_saves_builds_and_may_be_wrong() {
    history 16
    expect 0 farm bisect --json --good c1 --path c7 -- test ! -e c7
    culprit_is c7
    holds '(.builds | numbers) <= 2'
    expect 0 farm bisect --json --good c1 --path c7 -- test ! -e c12
    culprit_is c12
}

# The first search always tries the middle, so in these histories it comes to the first change.
test_a_change_that_was_reverted_and_applied_again() {
    history 12
    git revert --no-edit c3 >/dev/null
    git revert --no-edit HEAD >/dev/null
    git tag live
    commit c13
    expect 0 farm bisect --json --good c1 -- test ! -e c3
    culprit_is live
    holds "[.undone[].commit] == [\"$(git rev-parse c3)\"] and .without.hits == 0"
    expect 0 farm bisect --fix --bad c1 -- test -e c3
    contains out "Fixed by $(git rev-parse --short=12 live)"
    contains out "$(git rev-parse --short=12 c3) (Add c3) did the same"
}

test_a_bug_that_was_fixed_elsewhere_and_came_back() {
    history 12
    for name in fix c13 again c14; do commit $name; done
    flaky_script c3
    sed -i 's/^\[ ! -e c3 \]/& || { [ -e fix ] \&\& [ ! -e again ]; }/' check.sh
    expect 0 farm bisect --json --good c1 -- ./check.sh
    culprit_is again
    expect 0 farm bisect --json -- sh -c '[ -e fix ] && [ ! -e again ]'
    culprit_is again
}

test_a_revert_that_did_not_end_the_failure_changes_nothing() {
    history 8
    git revert --no-edit c3 >/dev/null
    commit c9
    expect 0 farm bisect --json --good c1 -- sh -c '[ ! -e c3 ] && [ ! -e c5 ]'
    culprit_is c3
    holds '.undone == [] and .later.commits == 6 and .later.checked >= 1'
}

run_cases
