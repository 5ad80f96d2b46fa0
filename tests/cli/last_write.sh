#!/usr/bin/env bash
# What `show` says, unasked, of who damaged the memory that a program then failed on.
# shellcheck disable=SC2016
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/replayed.sh
. "$(dirname "$0")/../support/replayed.sh"

# blames CLUSTER KIND MARK
blames() {
    expect 0 farm show --json "$1"
    equal "$(jq -r '.last_writes[0] | "\(.kind) \(.file | strings | sub(".*/"; "")):\(.line) \(.thread_name)"' out)" \
        "$2 $(marked "$3") clerk"
}

test_use_after_free() {
    local arch
    for arch in "${ARCHS[@]}"; do
        mkdir "$arch"
        cd "$arch"
        fails "$arch" freed
        blames 1 free frees
        cd ..
    done
    cd aarch64
    expect 0 farm show 1
    contains out "$(marked frees)) freed the block"
    contains out 'Another thread (clerk) freed the block'
    contains out 'free(account);'
    replay 'goto write' backtrace
    contains out "$(marked frees)"
    expect 0 farm export 1 --no-core
    contains cluster-1.md '## The last write'
    contains cluster-1.md 'close_account'
}

# blames_in ARCH MODE KIND MARK
blames_in() (
    mkdir "$2"
    cd "$2"
    fails "$1" "$2"
    blames 1 "$3" "$4"
)

test_other_kinds() {
    blames_in x86-32 null-handled pointer clears
    blames_in arm32 unmapped unmap unmaps
    blames_in x86-64 twice free frees
    blames_in aarch64 damaged damage damages
    blames_in aarch64 overflow pointer overflows
}

test_with_freed_memory_poisoned() {
    local tunables=glibc.malloc.perturb=165:glibc.malloc.tcache_count=0
    blames_in x86-64 freed free frees
    blames_in arm32 twice free frees
}

test_the_free_and_not_the_next_owner() {
    blames_in aarch64 freed-reused free frees
    holds ".last_writes[1] | .kind == \"reuse\" and .function == \"open_another\"" freed-reused/out
}

test_merges_the_signatures_of_one_corruption() {
    fails x86-64 overflow
    hunt_once -- ./replayed overflow-second
    contains err 'One write led to clusters 1 and 2'
    hunt_once -- ./replayed null
    expect 0 farm clusters --json
    holds 'map(.id) | sort == ["1", "3"]'
    blames 2 pointer overflows
    holds '.signatures | length == 2'

    expect 0 farm undo
    sqlite3 .farm/farm.db 'DELETE FROM last_writes WHERE failure_id = (SELECT failure_id FROM recipes WHERE cluster_id = 2)'
    hunt_once -- ./replayed overflow-second
    blames 2 pointer overflows
    holds '.id == "2" and [.related[] | select(.why == "the same last write").id] == ["1"]'
}

test_in_the_background_of_a_run() {
    compile x86-32 -O0 "$program" -o replayed
    printf '%s\n' '[matrix]' 'archs = ["x86-32"]' '[[test]]' 'name = "null"' \
        'command = ["./replayed", "null"]' >farm.toml
    background "$FARM" run -j 1 --for 5m >log 2>&1
    eventually has_last_write
    blames 1 pointer clears
}

has_last_write() { "$FARM" show --json 1 | jq -e '.last_writes[0]'; }

test_says_nothing_unless_it_is_certain() {
    # The pointer is computed, though words that hold its value have been written and read.
    cat >computed.c <<'END'
#include <unistd.h>
volatile long decoy = 1;
int main(void)
{
    decoy = 0;
    long pid = getpid() + decoy * 0;
    return *(volatile int *)(pid >> 30);
}
END
    compile x86-64 computed.c -o computed
    hunt_once -- ./computed
    expect 0 farm show --json 1
    holds '.last_writes == []'
    equal "$(sqlite3 .farm/farm.db 'SELECT count(*) FROM last_writes')" 1
}

test_a_reference_that_is_added_to_a_base() {
    cat >based.c <<'END'
#include <stdint.h>
volatile uint32_t reference;
int main(void)
{
    reference = 0x71717170;
    return *(volatile int *)(UINT64_C(0x110027000000) + reference);
}
END
    compile x86-64 based.c -o based
    hunt_once -- ./based
    expect 0 farm show --json 1
    holds '.last_writes[0].line == 5'
}

test_damage_on_which_the_allocator_faults() {
    cat >overflow.c <<'END'
#include <stdlib.h>
#include <string.h>
int main(void)
{
    char *name = malloc(24), *next = malloc(2000);
    strcpy(name, "a name that is far too long to fit");
    free(next);
}
END
    compile arm32 -O0 -w -fno-builtin overflow.c -o overflow
    hunt_once -- ./overflow
    expect 0 farm show --json 1
    holds '(.title | contains("SIGSEGV")) and (.last_writes[0] | .kind == "damage" and .line == 6)'
}

test_gc_hole() {
    local arch guilty copies
    "$FARM_SOURCE/examples/demo/history" mote
    git -C mote checkout -q planted/hole
    copies=$(grep -n 'memcpy(copy' mote/heap.c | cut -d: -f1)
    guilty=$(grep -n 'array->items\[i\] = item;' mote/interpret.c | cut -d: -f1)
    for arch in "${ARCHS[@]}"; do
        mkdir "$arch"
        cd "$arch"
        compile "$arch" -O0 ../mote/*.c -o mote
        cp ../mote/tests/trees.mote .
        hunt_once -- env MOTE_GC_STRESS=1 MOTE_VERIFY=1 ./mote trees.mote
        expect 0 farm show --json 1
        holds ".last_writes[0] | .kind == \"pointer\" and .function == \"make_array\" and .line == $guilty"
        holds '.last_writes[-1] | .kind == "unmap" and any(.frames[]; .function == "make_array")'
        replay 'watch -l *slot' reverse-continue delete "tbreak heap.c:$copies" reverse-continue \
            'watch -l array->items[0]' reverse-continue 'here guilty'
        at guilty "interpret.c:$guilty"
        cd ..
    done
}

run_cases
