#!/usr/bin/env bash
# Spaces, quotes and other scripts, in every path at once.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"

test_from_build_to_culprit() {
    local odd="l'été, 试 (2)" cache culprit
    cache=$(farm doctor --json | jq -r .cache)
    export HOME="$PWD/home $odd" TMPDIR="$PWD/tmp $odd" FARM_CACHE="$PWD/cache $odd"
    mkdir "$HOME" "$TMPDIR" "$FARM_CACHE" "farm $odd"
    ln -s "$cache/qemu" "$cache/images" "$FARM_CACHE"
    cd "farm $odd"

    toy_commit sound
    toy_commit broken 'assert(seed < 0);'
    culprit=$(git -C vm rev-parse HEAD)
    mv vm "$HOME/repo $odd"
    cat >farm.toml <<END
project.repo = "~/repo $odd"
bisect.auto = false
matrix = { archs = "arm32", flavours = "вид 一" }

[build]
command = """
mkdir "\$FARM_OUT/out $odd"
\$FARM_CC -g main.c -o \$FARM_OUT/vm
mv \$FARM_OUT/vm "\$FARM_OUT/out $odd/vm $odd"
"""

[[test]]
glob = "{build}/*/vm*"
command = "exec {file} {seed}"
END
    expect 1 farm run --runs 1 --no-chaos --json
    holds '.failed == 1'
    expect 0 farm show 1 --json
    holds 'any(.frames[]; .function == "main" and (.file | endswith("main.c")))'
    expect 0 farm bisect 1 --json -j 1
    holds ".culprit == \"$culprit\""
    expect 0 farm check
}

test_32_bit_programs_can_list_large_folders() {
    local arch
    for arch in arm32 x86-32; do
        compile "$arch" "$FARM_SOURCE/tests/programs/list_folder.c" -o list
        expect 0 farm hunt --no-chaos --runs 2 -- ./list /etc
        rm -r .farm
    done
}

run_cases
