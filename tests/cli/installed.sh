#!/usr/bin/env bash
# What `meson install` gives, away from the checkout.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

test_installed_farm_does_its_job() {
    meson install -C "$(dirname "$FARM")" --quiet --no-rebuild --destdir "$PWD/root"
    local prefix
    prefix=$(dirname "$(find "$PWD/root" -type d -name bin -print -quit)")
    FARM=$prefix/bin/farm
    unset FARM_HELPERS

    toy_commit one 'assert(seed % 4);'
    toy_farm '["arm32"]' '["gcstress0x3"]'
    expect 1 farm run --runs 60 --json
    holds '.passed + .failed == 60'
    is_true 'SELECT sum(passed) FROM counts WHERE stalls'
    expect 0 farm show 1 --json
    holds 'any(.frames[]; .function == "main")'
    test -x "$prefix/share/doc/farm/examples/demo/run"
    contains "$prefix/share/man/man1/farm.1" '.SS bisect'

    # shellcheck disable=SC1091
    source "$prefix/share/bash-completion/completions/farm"
    equal "$(completions bis)" bisect
    equal "$(completions hunt --kee)" --keep-going
    equal "$(completions show '')" 1
    equal "$(completions init core)" coreclr
    equal "$(completions run --arch = aa)" aarch64
    equal "$(completions hunt -- ./vm --)" ''
}

test_packaged_emulator_is_not_built_again() {
    local emulator prefix
    expect 0 farm setup --json
    emulator=$(field .emulators.arm32)
    meson install -C "$(dirname "$FARM")" --quiet --no-rebuild --destdir "$PWD/root"
    prefix=$(dirname "$(find "$PWD/root" -type d -name bin -print -quit)")
    cp -r "$(dirname "$emulator")" "$prefix/lib/farm"
    FARM=$prefix/bin/farm
    unset FARM_HELPERS

    export FARM_CACHE=$PWD/cache FARM_MIRROR=copy://$PWD/no-mirror
    expect 0 farm doctor --json
    holds 'all(.checks[] | select(.name == "emulator"); .state == "ok")'
    expect 0 farm setup --no-images --json
    holds "all(.emulators[]; startswith(\"$prefix/lib/farm/\"))"
}

completions() {
    COMP_WORDS=("$FARM" "$@") COMP_CWORD=$#
    _farm || [ $? = 1 ] # It gives 1 when nothing matches.
    echo "${COMPREPLY[*]}"
}

test_every_command_has_help_with_examples() {
    expect 0 farm --version
    grep -qE '^farm [0-9]+\.[0-9]+\.[0-9]+$' out
    local command
    farm help | awk '/^  [a-z]/ { print $1 }' >commands
    contains commands bisect
    for command in $(<commands); do
        expect 0 farm "$command" --help
        grep -q "farm .*$command" <<<"$(grep -A9 '^Examples:' out)" || fail "$command has no example"
        contains "$FARM_SOURCE/docs/commands.md" "\`$command\`"
    done
}

run_cases
