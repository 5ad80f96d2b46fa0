#!/usr/bin/env bash
# A test that floods, forks, hangs or deletes files harms only its own run, and sees only the files and
# variables that it was given.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"

# add NAME REASON COMMAND [KEY...]: REASON is what its run must end with; nothing for a pass.
add() {
    printf '%s|%s\n' "$1" "$2" >>"$PWD-expected"
    printf '%s\n' '[[test]]' "name = '$1'" "command = '''$3'''" "${@:4}" >>farm.toml
}

# misbehaving_farm ENGINE
misbehaving_farm() {
    compile x86-64 "$FARM_SOURCE/tests/programs/conduct.c" -o conduct
    mkdir data "$PWD-beside"
    echo mine | tee data/file >"$PWD-beside/file"
    cat >farm.toml <<END
[matrix]
archs = ["x86-64"]
[crosscheck]
enabled = false
[defaults]
files = ["$PWD-beside"]
END
    add floods 'printed more than its 1.0 MiB of output' './conduct flood' 'output = "1M"'
    add forks 'started more than its 20 processes and threads' './conduct breed' 'processes = 20'
    add eats 'used more than its 100.0 MiB of memory' './conduct eat' 'memory = "100M"'
    if [ "$1" = native ]; then # These behave the same under QEMU, and only take longer.
        add hoards 'used more than its 100.0 MiB of memory' './conduct hoard' 'memory = "100M"'
        add shares 'used more than its 100.0 MiB of memory' './conduct hoard segments' 'memory = "100M"'
        add litters 'made more than its 250,000 files' './conduct litter'
    fi
    add fills 'filled its 4.0 MiB of disk' 'cat /dev/zero >data/more' 'disk = "4M"'
    add stops 'stopped itself' "./conduct self_signal $(kill -l STOP)" 'timeout = "1s"'
    add deaf 'timed out' './conduct spin deaf' 'timeout = "300ms"'
    add daemon '' "'$PWD/conduct' leave_daemon"
    add reads 'exit status 1' 'read -r line; exit $?'
    add deletes '' "rm -rf '$PWD'/* '$PWD'/.farm/* '$PWD-beside'/*; test ! -e data"
    add peeks '' 'grep -qas NAME[D]=yes /proc/*/environ && ! grep -qas SECRE[T]= /proc/*/environ' \
        'pass_env = ["NAMED"]'
}

each_ends_as_its_own_result() {
    misbehaving_farm "$1"
    SECRET=hunter2 NAMED=yes expect 1 farm run --engine "$1" -j 1 --runs "$(wc -l <"$PWD-expected")" \
        --no-chaos --json <<<'a line'
    holds '.infra_errors == 0'
    equal "$(query 'SELECT test, reason FROM runs JOIN cells ON cells.id = cell_id ORDER BY test')" \
        "$(sort "$PWD-expected")"
    equal "$(cat data/* "$PWD-beside"/*)" $'mine\nmine'
    equal "$(strays)" ''
    expect 0 farm clusters
    contains out 'hang, stopped'
    expect 0 farm check
}

test_under_qemu() { each_ends_as_its_own_result qemu-user; }
test_natively() { each_ends_as_its_own_result native; }

test_a_worker_passes_on_only_the_variables_that_are_named() {
    toy_commit one 'assert(getenv("FOR_TESTS") && !getenv("FOR_BUILDS") && !getenv("SECRET"));'
    toy_farm '["aarch64"]'
    # shellcheck disable=SC2016
    build_on_workers 'env >$FARM_OUT/variables'
    echo 'pass_env = ["FOR_TESTS"]' >>farm.toml
    use_bare_image
    give_workers_a_cache
    CONTROLLERS_SECRET=1 start_controller --no-chaos --runs 1
    SECRET=1 FOR_TESTS=1 FOR_BUILDS=1 start_worker builder --builds --pass-env FOR_BUILDS
    await_farm 0
    cat .farm/builds/*/out/variables >variables
    contains variables FOR_BUILDS=1
    contains variables FARM_ARCH=aarch64
    lacks variables SECRET
    lacks variables FOR_TESTS
}

run_cases
