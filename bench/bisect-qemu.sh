#!/usr/bin/env bash
# Bisects two planted failures on real repositories under QEMU, and prints what it took.
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/toy.sh
. "$FARM_SOURCE/tests/support/toy.sh"
COMMITS=32

# history: a commit for each call of `write N`, in a new repository with a farm.toml.
history() {
    git init -qb main vm
    for n in $(seq $COMMITS); do
        write "$n" >vm/main.c
        git -C vm add -A
        git -C vm commit -qm "Change $n"
    done
    toy_farm '["aarch64"]'
    printf '[bisect]\nauto = false\n' >>farm.toml
}

# find_and_bisect FUNCTION CULPRIT [RUN OPTION...]
find_and_bisect() {
    local cluster=
    while [ -z "$cluster" ]; do
        expect '[01]' farm run --runs 40 --json "${@:3}"
        cluster=$(jq -r --arg name "$1" 'first(.clusters[] | select(.title | contains($name)).id)' out)
    done
    FARM_TEST_TIMEOUT=1800 expect 0 farm bisect "$cluster" --good "HEAD~$((COMMITS - 1))" --json
    jq -r '"\(.subject) at \(.confidence * 1000 | floor / 10)%: \(.runs) runs, \(.builds) builds, "
        + "\(.seconds | round) s; \(.ends.runs) runs at the ends; the revert \(.revert.result)"' out
    sqlite3 .farm/farm.db "SELECT printf('its runs took %.1f s of CPU', total(cpu) / 1e6) FROM counts WHERE purpose = 3"
    holds ".subject == \"Change $2\""
}

test_a_5_percent_assert_among_a_5_percent_crash_and_broken_commits() {
    write() {
        [ $(($1 % 8)) != 0 ] || [ "$1" = $COMMITS ] || echo '#error broken'
        cat <<END
#include <assert.h>
#include <stdlib.h>
int change = $1;
__attribute__((noipa)) static void check_heap(int free_cells) { assert(free_cells > 0); }
__attribute__((noipa)) static void parse_input(int *token) { *token = 1; }
int main(int argc, char **argv)
{
    srand(atoi(argv[argc - 1]));
    if (rand() % 20 == 0)
        parse_input(NULL);
    check_heap(change < 19 || rand() % 20);
}
END
    }
    history
    find_and_bisect check_heap 19 --no-chaos
}

# Every commit moves the code, in the source and in the binary.
test_a_race_too_rare_for_a_plain_loop() {
    write() {
        [ "$1" -ge 13 ] || echo '#define FIXED'
        for n in $(seq "$1"); do
            echo "volatile int pad$n; int filler$n(int x) { return x * $n + pad$n; }"
        done
        cat "$FARM_SOURCE/tests/races/double_fetch.c"
    }
    history
    find_and_bisect SIGSEGV 13
}

run_cases
