#!/usr/bin/env bash
# From `farm run` to a culprit, on real repositories under QEMU.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# A program whose failures are switched on by settings.h, and chosen by the run's seed.
project() {
    git init -qb main vm
    cat >vm/main.c <<'END'
#include <assert.h>
#include <stdlib.h>
#include "settings.h"
__attribute__((noinline)) static void check_heap(int free_cells) { assert(free_cells > 0); }
__attribute__((noinline)) static void parse_input(volatile int *token) { *token = 1; }
int main(int argc, char **argv)
{
    int roll = atoi(argv[1]) % 100;
    if (roll >= 100 - UNRELATED)
        parse_input(NULL);
    check_heap(roll < RATE ? -1 : 1);
    return 0;
}
END
    printf '#define RATE 0\n#define UNRELATED 0\n' >vm/settings.h
    cat >farm.toml <<'END'
[project]
repo = "vm"
[matrix]
archs = ["aarch64"]
[[test]]
name = "heap"
command = ["{build}/vm", "{seed}"]
[bisect]
auto = false
confidence = 0.9999
[build]
command = 'echo $FARM_COMMIT >>$FARM_PROJECT/built; $FARM_CC -g main.c -o $FARM_OUT/vm'
END
}

define() { sed -i "s/^#define $1 .*/#define $1 $2/" vm/settings.h; }

# commits NAME...: a commit for each, tagged with it.
commits() {
    for name; do
        echo "$name" >"vm/$name"
        git -C vm add -A
        git -C vm commit -qm "Add $name"
        git -C vm tag "$name"
    done
}

sha() { git -C vm rev-parse "$1"; }
culprit_is() { holds ".culprit == \"$(sha "$1")\""; }

# Runs until the assert has been seen, and sets $cluster.
find_cluster() {
    for _ in {1..20}; do
        expect '[01]' farm run --no-chaos --runs "${1:-4}" --json
        cluster=$(jq -r 'first(.clusters[] | select(.title | contains("check_heap")).id)' out)
        [ -z "$cluster" ] || return 0
    done
    fail 'the assert was never seen'
}

test_a_flaky_assert_among_another_crash_and_broken_commits() {
    project
    define UNRELATED 10
    commits c1 c2 c3
    echo '#error broken' >>vm/settings.h
    commits c4 c5
    sed -i /broken/d vm/settings.h
    commits c6
    define RATE 50
    commits c7 c8 c9
    find_cluster
    expect 0 farm bisect "$cluster" --good c1 --json
    culprit_is c7
    holds '.revert.result == "confirms" and .without.hits == 0 and .runs > 0 and .builds > 0'
    expect 0 farm show "$cluster"
    contains out "Brought in by $(sha c7 | cut -c-12)"

    # A second bisection reuses the stored results, and builds nothing.
    before=$(cat built)
    expect 0 farm bisect "$cluster" --good c1 --json
    culprit_is c7
    equal "$(cat built)" "$before"
}

test_a_reworded_assert_in_rewritten_history_and_its_fix() {
    project
    commits c1 c2
    define RATE 100
    commits c3 c4
    sed -i 's/free_cells > 0/spare >= 1/; s/free_cells/spare/' vm/main.c
    commits c5 c6
    find_cluster 1
    git -C vm tag -d c3 c4 c5 c6 >/dev/null
    GIT_COMMITTER_DATE=2040-01-01T00:00Z git -C vm rebase -q --force-rebase c2
    expect 0 farm bisect "$cluster" --json
    culprit_is HEAD~3

    commits c7
    define RATE 0
    commits c8 c9
    expect 0 farm bisect "$cluster" --fix --json
    culprit_is c8

    define RATE 100
    commits c10 c11
    find_cluster 1
    expect 0 farm bisect "$cluster" --json
    culprit_is c10
}

test_prebuilt_builds_come_first() {
    project
    mkdir ci
    cat >>farm.toml <<'END'
fetch = 'cp ci/$FARM_COMMIT $FARM_OUT/vm'
END
    for n in 1 2 3 4 5 6; do
        [ $n != 4 ] || define RATE 100
        commits c$n
        [ $n = 3 ] || compile aarch64 -O0 vm/main.c -o "ci/$(sha c$n)"
    done
    mkdir four
    mv "ci/$(sha c4)" four/vm
    expect 0 farm builds add c4 four
    find_cluster 1
    expect 0 farm bisect "$cluster" --good c1 --json
    culprit_is c4
    holds '.builds == 1'
    equal "$(head -1 built)" "$(sha c3)"
}

test_the_culprit_is_in_another_repository() {
    project
    git init -qb main lib
    mv vm/settings.h lib
    printf '[[repo]]\nname = "lib"\nrepo = "lib"\npath = "lib"\n' >>farm.toml
    sed -i 's|"settings.h"|"lib/settings.h"|' vm/main.c
    for day in 1 2 3; do
        [ $day != 2 ] || sed -i 's/RATE 0/RATE 100/' lib/settings.h
        git -C lib add -A
        GIT_COMMITTER_DATE=2020-01-0${day}T06:00Z git -C lib commit -qm "Day $day" --allow-empty
        GIT_COMMITTER_DATE=2020-01-0${day}T12:00Z commits c$day
    done
    find_cluster 1
    expect 0 farm bisect "$cluster" --json
    holds ".culprit == \"$(git -C lib rev-parse HEAD~)\" and .repository == \"lib\""
    expect 0 farm bisect "$cluster" --repo lib --good HEAD~2 --json
    holds '.subject == "Day 2"'
}

has_culprit() { farm show 1 --json >out && json_is_true '.bisection.culprit != null'; }

test_a_new_cluster_is_bisected_unattended() {
    project
    sed -i 's/auto = false/share = 0.9/' farm.toml
    commits c1
    define RATE 100
    commits c2 c3
    background "$FARM" run --no-chaos -j 1 >run.out 2>err
    eventually has_culprit
    equal "$(field .bisection.culprit)" "$(sha c2)"
}

test_builds_are_listed_explained_and_retried() {
    project
    echo '#error broken' >>vm/settings.h
    commits c1
    expect 3 farm builds make
    expect 3 farm builds make
    equal "$(wc -l <built)" 1
    expect 0 farm builds log
    contains out '#error broken'
    expect 0 farm builds --json
    holds 'length == 1 and (.[0].problem | contains("broken"))'
    expect 0 farm builds retry
    expect 3 farm builds make
    equal "$(wc -l <built)" 2
}

run_cases
