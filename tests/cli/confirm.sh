#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# make_farm CONDITION: a test that crashes when it holds.
make_farm() {
    cat >t.c <<END
#include <stdlib.h>
#include <sys/ptrace.h>
#define EMULATED (ptrace(PTRACE_TRACEME, 0, 0, 0) < 0)
int main(int argc, char **argv) { long seed = atol(argv[1]); if ($1) abort(); }
END
    compile x86-64 t.c -o t
    printf '%s\n' '[project]' 'name = "t"' '[matrix]' 'archs = ["x86-64"]' \
        '[[test]]' 'name = "t"' 'command = ["./t", "{seed}"]' >farm.toml
}

find_it() {
    expect 1 farm hunt --no-chaos -- ./t '{seed}'
    rm farm.toml
}

test_a_real_bug_is_confirmed_by_its_seed() {
    make_farm 'seed % 8 == 0'
    find_it
    expect 0 farm status --json
    mv out before
    expect 0 farm confirm 1 --runs 1 --json
    holds '.verdict == "confirmed" and .engine == "native"'
    expect 0 farm status --json
    holds ".runs == $(field .runs before)"
}

test_only_enough_passes_blame_the_emulator() {
    make_farm EMULATED
    find_it
    expect 0 farm confirm 1 --runs 10 --json
    holds '.verdict == "unknown" and .passes == 10'
    expect 0 farm confirm 1 --runs 100 --for 4m --json
    holds '.verdict == "emulation-only" and .passes == 110 and .control_runs > 0 and .control_hits == .control_runs'
    expect 0 farm show 1
    contains out "seen only under emulation: 110 runs passed natively"
}

is_confirmed() { farm show 1 --json >out && json_is_true '.cross_check.verdict == "confirmed"'; }

test_run_checks_new_clusters_itself() {
    make_farm 1
    background "$FARM" run --no-chaos -j 1 >run.out 2>err
    eventually is_confirmed
}

test_mistakes() {
    make_farm 1
    expect 2 farm confirm 7
    contains err "no cluster '7'"
    expect 2 farm confirm 1 --engine nativ
    contains err "unknown engine 'nativ'"
    printf '[crosscheck]\nbudgt = "1m"\n' >>farm.toml
    expect 2 farm run --runs 1
    contains err "did you mean 'budget'"
}

run_cases
