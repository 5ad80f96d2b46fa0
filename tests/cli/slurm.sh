#!/usr/bin/env bash
# farm run --slurm, against a Slurm of one node in namespaces of its own.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

start_slurm() {
    local state=$PWD/slurm-state
    mkdir -m 755 "$state" "$state/saved" "$state/spool"
    hostname localhost
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, Slurm resolves no name.
    export SLURM_CONF=$state/slurm.conf PATH=$PATH:/usr/sbin
    cat >"$SLURM_CONF" <<END
ClusterName=farm
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$state/munge.sock
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=other Nodes=localhost Default=YES State=DOWN
PartitionName=nightly Nodes=localhost State=UP
END
    mungekey -c -k "$state/key"
    munged -F -f --key-file="$state/key" --socket="$state/munge.sock" \
        --pid-file="$state/munge.pid" --seed-file="$state/seed" >"$state/munge.log" 2>&1 &
    eventually test -S "$state/munge.sock"
    slurmctld -D -c >"$state/controller.log" 2>&1 &
    slurmd -D -N localhost >"$state/node.log" 2>&1 &
    eventually sh -c 'sinfo -h -o %T | grep -q idle'
}

jobs_are() {
    local jobs
    jobs=$(squeue -h -t PENDING,RUNNING -o '%T %P %l' | xargs) && [ "$jobs" = "$1" ]
}

run_on_slurm() {
    trap - EXIT # end_jobs would wait for slurmd, which does not stop once munged has gone.
    start_slurm
    printf '[slurm]\npartition = "nightly"\ntime = "30m"\n' >>farm.toml
    start_farm run -j 0 --slurm 2 --no-chaos --listen 127.0.0.1:0 --json
    eventually jobs_are 'RUNNING nightly 30:00 RUNNING nightly 30:00'
    eventually is_true 'SELECT count(*) >= 2 AND sum(last_result) FROM worker_sessions'

    scancel "$(squeue -h -o %i | head -n 1)"
    eventually is_true 'SELECT count(*) >= 3 FROM worker_sessions'
    stop_farm TERM 0
    holds '.passed > 0 and .passed == .runs' run.out
    jobs_are '' || fail 'jobs were left'

    sed -i 's/nightly/missing/' farm.toml
    expect 3 farm run -j 0 --slurm 1 --listen 127.0.0.1:0
    contains err 'partition'
}

test_workers_are_kept_alive_and_cancelled() {
    toy_commit one 'usleep(100000);'
    toy_farm '["aarch64"]'
    local user=()
    [ "$(id -u)" = 0 ] || user=(--map-current-user --keep-caps)
    # All of Slurm ends with the namespace's first process.
    in_namespace run_on_slurm "${user[@]}" --net --uts --pid --fork --kill-child --mount-proc
}

run_cases
