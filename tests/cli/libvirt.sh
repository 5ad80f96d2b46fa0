#!/usr/bin/env bash
# Machines of one architecture; bench/machines.sh has all four.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

make_program() {
    cat >t.c <<'END'
#include <net/if.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>
__attribute__((noinline)) void planted(volatile int *p) { *p = 1; }
__attribute__((noinline)) int stuck(void) {
    static pthread_mutex_t m;
    return pthread_mutex_lock(&m) + pthread_mutex_lock(&m);
}
int main(int argc, char **argv) {
    if (!strcmp(argv[1], "crash")) planted((int *)(long)(argc - 2));
    if (!strcmp(argv[1], "hang")) return stuck();
    if (!strcmp(argv[1], "sleep")) return sleep(1000);
    /* A clean folder, no network, and what user mode lacks. */
    FILE *results = access("r.tap", F_OK) ? fopen("r.tap", "w") : NULL;
    fprintf(results, "1..1\n%sok 1 - real\n", if_nameindex()[1].if_name || ptrace(PTRACE_TRACEME, 0, 0, 0) ? "not " : "");
}
END
    compile aarch64 t.c -o t
}

# The QEMU processes of the virtual machines that share this folder.
emulators() { find_processes -f "^[^ ]*qemu-system-.*path=$PWD,"; }
has_emulator() { [ -n "$(emulators)" ]; }
no_emulator() { [ -z "$(emulators)" ]; }
folder_of() { grep -aoE -m 1 '/tmp/farm-machine-[A-Za-z0-9]{6}' "/proc/$1/cmdline" | sed -n 1p; }

test_runs_join_the_same_clusters() {
    make_program
    cat >farm.toml <<'END'
[project]
name = "t"
[matrix]
archs = ["aarch64"]
[[test]]
name = "real"
command = ["./t", "real"]
results = "r.tap"
[[test]]
name = "crash"
command = ["./t", "crash"]
[[test]]
name = "hang"
command = ["./t", "hang"]
END
    expect 1 farm run --no-chaos --test crash --runs 1 --json
    expect 0 farm show 1 --json
    holds '.cross_check.verdict == "unknown"'

    expect 1 farm run --engine libvirt -j 1 --runs 3 --json
    holds '.passed == 1 and .failed == 2 and .infra_errors == 0'
    holds '.clusters | any(.id == "1") and any(.title | test("stuck"))'
    expect 0 farm show 1 --json
    holds '.frames[0].function == "planted" and (.engines | index("libvirt"))'
    holds '.cross_check.verdict == "confirmed"'
    no_emulator || fail "a machine outlived the farm"
    [ ! -e r.tap ] || fail "a run wrote to the host"
}

# Sets pid, keeper, emulator and folder.
start_sleeper() {
    background "$FARM" hunt --engine libvirt -j 1 --timeout 10m -- ./t sleep 2>/dev/null
    pid=$!
    eventually has_emulator
    emulator=$(emulators)
    folder=$(folder_of "$emulator")
    keeper=$(pgrep -P "$pid" -x farm-keeper)
}

start_and_stop_another() (
    cd "$(mktemp -d -p .)"
    cp ../t .
    start_sleeper
    kill "$pid"
    expect_exit 3 "$pid" # It tested nothing.
)

has_no_keeper() { flock -n "$folder" true; }

test_no_machine_outlives_the_farm() {
    local pid emulator folder keeper
    make_program
    start_sleeper
    kill -KILL "$pid"
    eventually no_emulator
    eventually test ! -e "$folder"

    # The keeper dies too, and the guest is too frozen to power itself off.
    start_sleeper
    kill -STOP "$pid" "$keeper" "$emulator"
    start_and_stop_another
    equal "$(emulators)" "$emulator"
    kill -KILL "$keeper" "$pid"
    eventually has_no_keeper
    start_and_stop_another
    no_emulator || fail "the next start left the machine"
    [ ! -e "$folder" ] || fail "the next start left $folder"
}

test_a_lost_machine_is_replaced() {
    local pid
    make_program
    background "$FARM" hunt --engine libvirt -j 1 --runs 5 --json -- ./t real >out 2>err
    pid=$!
    eventually has_emulator
    kill -KILL "$(emulators)"
    expect_exit 0 "$pid"
    holds '.infra_errors == 1 and .passed >= 4 and .failed == 0'
}

run_cases
