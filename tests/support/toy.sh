# shellcheck shell=bash
# A toy project in ./vm, and a farm for it in the current folder.

# toy_commit MESSAGE [C-STATEMENTS]: the statements run with `seed` set.
toy_commit() {
    [ -d vm ] || git init -q -b main vm
    cat >vm/main.c <<END
#include <assert.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    long seed = atol(argv[argc - 1]);
    ${2:-}
    return seed < 0;
}
END
    git -C vm add -A
    git -C vm commit -q --allow-empty -m "$1"
}

# toy_farm ARCHS [CONFIGS]: each a TOML list.
toy_farm() {
    cat >farm.toml <<END
[project]
name = "vm"
repo = "vm"
ref = "main"

[build]
command = "\$FARM_CC -O2 -g -pthread main.c -o \$FARM_OUT/vm"

[matrix]
archs = $1
configs = ${2:-[\"normal\"]}

[config.tiny-heap]
env = { VM_HEAP = "64k" }

[[test]]
name = "alloc"
command = ["{build}/vm", "--seed", "{seed}"]
timeout = "30s"
END
}

ask() { sqlite3 -readonly -cmd '.timeout 10000' .farm/farm.db "$1"; }
is_true() { [ "$(ask "SELECT ($1) > 0")" = 1 ]; }

# start_farm ARGS...: in the background, with its id in $farm_pid and its output in run.out and
# run.err. It may be sent SIGINT, which a shell's background jobs otherwise ignore.
start_farm() {
    env --default-signal=INT "$FARM" "$@" >run.out 2>run.err &
    farm_pid=$!
}

# stop_farm SIGNAL STATUS
stop_farm() {
    local status=0
    kill "-$1" "$farm_pid"
    wait "$farm_pid" || status=$?
    [ "$status" = "$2" ] || fail "the farm ended with $status, not $2: $(cat run.err)"
}

# kept_what_was_shown BEFORE: a farm that was killed left a sound store, with BEFORE runs and all that
# its progress in run.err had shown. Leaves its status in ./out.
kept_what_was_shown() {
    local shown
    shown=$(sed -n 's/^[^ ]*: \([0-9,]*\) runs\? .*/\1/p' run.err | tr -d , | tail -n 1)
    expect 0 farm check
    expect 0 farm status --json
    holds ".runs >= $1 + ${shown:-0} and .skipped + .infra_errors == 0"
}

# The ids of the processes whose command line names this folder.
strays() { pgrep -f -- "$PWD/" || true; }
no_strays() { [ -z "$(strays)" ]; }
