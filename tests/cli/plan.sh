#!/usr/bin/env bash
# farm init, plan, presets and builds.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

test_every_starter_loads() {
    local starter
    for starter in "$FARM_SOURCE"/jobs/data/starters/*.toml; do
        rm -f farm.toml
        expect 0 farm init "$(basename "$starter" .toml)"
        expect 0 farm plan --json
        holds '.total > 0'
    done
    [ ! -e .farm ] || fail "plan made state"
}

test_every_example_loads() {
    local file
    for file in "$FARM_SOURCE"/{.,examples/{mono,openjdk,coreclr,coreclr/checked}}/farm.toml; do
        expect 0 farm -C "${file%/*}" plan --json
        holds '.total > 0'
    done
}

test_init_never_overwrites() {
    echo mine >farm.toml
    expect 2 farm init
    equal "$(cat farm.toml)" mine
    expect 2 farm init coreclrr
    contains err "did you mean 'coreclr'"
}

test_every_preset_is_sound() {
    expect 0 farm presets --json
    holds 'length > 40 and all(.[]; .name == "normal" or (.env + .args | length) > 0)'
    expect 0 farm presets --json JitStress2_Tiered
    holds '.[0] | .name == "jitstress2_tiered" and .env == ["DOTNET_JitStress=2", "DOTNET_TieredCompilation=1"]'
}

test_plan_builds_nothing() {
    cat >farm.toml <<'END'
[project]
repo = "."
[build]
command = "false"
[matrix]
configs = ["normal", "gcstress0xc"]
[[test]]
name = "alloc"
command = ["{build}/vm", "--seed", "{seed}"]
END
    expect 0 farm plan --json
    holds '.total == 8 and all(.variants[]; .build == "not built yet")'
    expect 0 farm plan --arch armhf --config gcstress0xc
    contains out "qemu-arm"
    contains out "--seed 1"
    contains out "DOTNET_GCStress=0xC"

    mkdir local
    echo 'int main(void) {}' | compile arm32 -xc - -o local/vm
    expect 0 farm plan --json --build local --config normal
    holds '[.cells[] | select(.untestable == null).arch] == ["arm32"]'
    holds '.cells[1].untestable | contains("built for arm32, not x86-32")'
}

test_the_log_shown_is_that_of_the_last_try() {
    git init -q .
    git commit -q --allow-empty -m first
    local try status
    for try in 'echo first; exit 1' 'echo second; exit 127' 'echo third'; do
        if [[ $try == *exit* ]]; then status=3; else status=0; fi
        printf '%s\n' 'project.repo = "."' "build.command = '$try'" 'matrix.archs = "x86-64"' \
            'test.command = "true"' >farm.toml
        expect "$status" farm builds make
        expect 0 farm builds log
        equal "echo $(cat out)" "${try%;*}"
    done
}

test_a_mistake_is_status_2_with_its_place() {
    printf '\xef\xbb\xbf[[test]]\r\ncommand = "true"\r\ntimout = "1s"\r\n' >farm.toml
    expect 2 farm plan
    contains err "farm.toml:3:1: unknown key 'timout'; did you mean 'timeout'?"
    truncate -s 1G farm.toml
    expect 2 farm plan
    contains err "larger than the limit"
}

test_a_large_matrix_is_counted_and_sampled() {
    mkdir t
    touch t/{1..300}
    chmod +x t/*
    printf '[matrix]\narchs = "all"\nconfigs = ["normal", "minopts"]\n[[test]]\nglob = "t/*"\n' >farm.toml
    expect 0 farm plan --json
    holds '.total == 2400 and (.cells | length) == 8'
    expect 0 farm plan --json --all --arch x64
    holds '(.cells | length) == 600'
}

run_cases
