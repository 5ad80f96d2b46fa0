# shellcheck shell=bash
# A toy project in ./vm, and a farm for it in the current folder.

# toy_commit MESSAGE [C-STATEMENTS]: the statements run with `seed` set.
toy_commit() {
    [ -d vm ] || git init -q -b main vm
    cat >vm/main.c <<END
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    long seed = atol(argv[argc - 1]);
    ${2:-}
    return seed < 0;
}
const char setting[] = "DOTNET_GCStress"; /* So that the presets take it for their runtime. */
END
    git -C vm add -A
    git -C vm commit -q --allow-empty -m "$1"
}

# Statements with a race that comes so late that runs with stalls are forked from a snapshot.
# shellcheck disable=SC2034
toy_late_race='for (volatile int i = 0; i < 2000000; i++) continue;
    static int count, *volatile counter = &count;
    void *retire(void *unused) { counter = 0; return unused; }
    pthread_t thread;
    pthread_create(&thread, 0, retire, 0);
    if (counter) ++*counter;
    pthread_join(thread, 0);'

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

# query SQL: prints what the store answers. is_true SQL: the answer is a number above 0.
query() { sqlite3 -readonly -cmd '.timeout 10000' .farm/farm.db "$1"; }
is_true() { [ "$(query "SELECT ($1) > 0")" = 1 ]; }

# start_farm ARGS...: in the background, with its id in $farm_pid and its output in run.out and
# run.err. It may be sent SIGINT, which a shell's background jobs otherwise ignore.
start_farm() {
    background env --default-signal=INT "$FARM" "$@" >run.out 2>run.err
    farm_pid=$!
}

# stop_farm SIGNAL STATUS
stop_farm() {
    kill "-$1" "$farm_pid"
    expect_exit "$2" "$farm_pid" run.err
}

# The number of runs in the last progress line of run.err, or 0 if there is none yet.
runs_reported() { sed -n 's/^[^ ]*: \([0-9,]*\) runs\? .*/\1/p' run.err | tr -d , | awk '{ n = $1 } END { print n + 0 }'; }

# reported_runs_are_stored BEFORE: after a farm is killed, its store is undamaged, and has the BEFORE runs
# from earlier as well as those that the farm reported. Leaves `farm status --json` in ./out.
reported_runs_are_stored() {
    expect 0 farm check
    expect 0 farm status --json
    holds ".runs >= $1 + $(runs_reported) and [.skipped, .infra_errors] == [0, 0]"
}

# descendants PID
descendants() {
    local child
    for child in $(find_processes -P "$1"); do
        echo "$child"
        descendants "$child"
    done
}

# The ids of the farm's snapshots: emulators that have given up their descriptors.
snapshots() {
    local pid
    for pid in $(descendants "$farm_pid"); do
        if grep -qas qemu- "/proc/$pid/cmdline" && [ ! -L "/proc/$pid/fd/1" ]; then echo "$pid"; fi
    done
}
has_snapshot() { [ -n "$(snapshots)" ]; }

# The ids of the processes whose command line names this folder.
strays() { find_processes -f -- "$PWD/"; }
no_strays() { [ -z "$(strays)" ]; }
