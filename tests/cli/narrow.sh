#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# It fails under GC_STRESS with inlining on, if method 0x1234 is among those that are compiled.
project() {
    cat >vm.c <<'END'
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv)
{
    unsigned low = 0, high = -1;
    int inlining = 0;
    for (int i = 1; i < argc; i++)
        inlining |= !strcmp(argv[i], "--inline");
    sscanf(getenv("JIT_RANGE") ?: "", "%x-%x", &low, &high);
    assert(!(getenv("GC_STRESS") && inlining && low <= 0x1234 && 0x1234 <= high));
}
END
    compile x86-64 vm.c -o vm
    cat >farm.toml <<'END'
[matrix]
archs = ["x86-64"]
configs = ["stress"]
[config.stress]
env = { VERBOSE = "1", GC_STRESS = "1" }
args = ["--heap", "64k", "--inline"]
[[test]]
name = "vm"
command = ["./vm"]
END
    expect 1 farm run --no-chaos --runs 1
}

test_settings_are_dropped_and_a_range_is_cut_to_one_method() {
    project
    expect 0 farm narrow 1 --json --knob 'JIT_RANGE={lo:x}-{hi:x}' --range 0..0x2000
    holds '.kind == "certain"'
    holds '[.settings[] | select(.effect == "needed").setting] == ["GC_STRESS=1", "--inline"]'
    holds '[.settings[] | select(.effect == "none").setting] == ["VERBOSE=1", "--heap 64k"]'
    holds '.knob.setting == "JIT_RANGE=1234-1234"'
    equal "$(sqlite3 .farm/farm.db 'SELECT sum(passed + failed) <= 60 FROM counts WHERE purpose = 2')" 1

    # A misspelt knob does nothing, which its two ends show before any setting is tried.
    expect 0 farm narrow 1 --json --knob 'JIT_RNGE={lo:x}-{hi:x}' --range 0..0xffffffff
    holds '.settings == [] and .knob.value == null and (.knob.summary | contains("both ends"))'
    expect 0 farm narrow 1 --json --knob 'JIT_RANGE={lo:x}-{hi:x}' --range 0..0x1000
    holds '.settings == [] and .knob.summary == "it does not fail with JIT_RANGE=0-1000"'

    expect 2 farm narrow 1 --knob JIT_RANGE=1 --range 0..9
    expect 2 farm narrow 1 --knob 'JIT_RANGE={n}' --range 9
}

run_cases
