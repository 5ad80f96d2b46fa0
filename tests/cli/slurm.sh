#!/usr/bin/env bash
# shellcheck disable=SC2016
# farm run --slurm, against a Slurm of one node in namespaces of its own.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

start_slurm() {
    local state=$PWD/slurm-state
    trap - EXIT # end_jobs would wait for slurmd, which does not stop once munged has gone.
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
PartitionName=secret Nodes=localhost State=DOWN Hidden=YES
JobSubmitPlugins=lua
END
    # Stands for a QOS's limit, which would need an accounting database. The file "limit" says how
    # many jobs are accepted in all.
    echo 100 >limit
    cat >"$state/job_submit.lua" <<END
local accepted = 0
function slurm_job_submit()
    local file = io.open("$PWD/limit")
    local limit = file:read("*n") or 0
    file:close()
    if accepted < limit then
        accepted = accepted + 1
        return slurm.SUCCESS
    end
    slurm.log_user("QOSMaxSubmitJobPerUserLimit")
    return slurm.ERROR
end
function slurm_job_modify() return slurm.SUCCESS end
END
    mungekey -c -k "$state/key"
    munged -F -f --key-file="$state/key" --socket="$state/munge.sock" \
        --pid-file="$state/munge.pid" --seed-file="$state/seed" >"$state/munge.log" 2>&1 &
    eventually test -S "$state/munge.sock"
    slurmctld -D -c >"$state/controller.log" 2>&1 &
    # The node cannot see the state folder.
    mkdir -m 700 .farm
    unshare --mount sh -c 'mount -t tmpfs none .farm && exec slurmd -D -N localhost' >"$state/node.log" 2>&1 &
    eventually sh -c 'sinfo -h -o %T | grep -q idle'
}

jobs_are() {
    local jobs
    jobs=$(squeue -h -t PENDING,RUNNING -o '%T %P %l' | xargs) && [ "$jobs" = "$1" ]
}

# pending COUNT: that many jobs wait, and no others were ever submitted.
pending() { [ "$(squeue --all -h -t all -o %T | sort | uniq -c | xargs)" = "$1 PENDING" ]; }

# use_slurm LINE...: the [slurm] section.
use_slurm() {
    toy_farm '["aarch64"]'
    printf '%s\n' '[slurm]' 'folder = "shared"' "$@" >>farm.toml
}

# wrap_squeue COMMAND: farm's squeue is counted in ./polls, and is run by COMMAND.
wrap_squeue() {
    mkdir -p bin
    printf '#!/bin/sh\necho >>%s/polls\n%s %s "$@"\n' "$PWD" "$1" "$(command -v squeue)" >bin/squeue
    chmod +x bin/squeue
    : >polls
}
polled() { [ "$(wc -l <polls)" -ge "$1" ]; }

# with_slurm FUNCTION
with_slurm() {
    toy_commit one 'usleep(100000);'
    local user=()
    [ "$(id -u)" = 0 ] || user=(--map-current-user --keep-caps)
    # All of Slurm ends with the namespace's first process.
    in_namespace "$1" "${user[@]}" --net --uts --pid --fork --kill-child --mount-proc
}

keep_workers_alive() {
    start_slurm
    use_slurm 'partition = "nightly"' 'time = "30m"' 'poll = "1s"'
    start_farm run -j 0 --slurm 2 --no-chaos --listen 127.0.0.2:0 --json
    eventually jobs_are 'RUNNING nightly 30:00 RUNNING nightly 30:00'
    eventually is_true 'SELECT count(*) >= 2 AND sum(last_result) FROM worker_sessions'
    equal "$(stat -c %a shared/*)" 700

    scancel "$(squeue -h -o %i | sed -n 1p)"
    eventually is_true 'SELECT count(*) >= 3 FROM worker_sessions'
    stop_farm TERM 0
    holds '.passed > 0 and .passed == .runs' run.out
    jobs_are '' || fail 'jobs were left'
    equal "$(find shared -type f -not -name '*.log')" ''

    sed -i 's/nightly/missing/' farm.toml
    expect 3 farm run -j 0 --slurm 1 --listen 127.0.0.1:0
    contains err 'partition'
}
test_workers_are_kept_alive_and_cancelled() { with_slurm keep_workers_alive; }

count_hidden_jobs() {
    start_slurm
    use_slurm 'partition = "secret"' 'poll = "1s"' 'options = ["--job-name=mine"]'
    # Slurm hides no partition from its administrator, and only root can ask as somebody else.
    local as_user=env
    [ "$(id -u)" != 0 ] || as_user='setpriv --reuid=nobody'
    chmod a+x . ..
    wrap_squeue "$as_user"
    PATH=$PWD/bin:$PATH SQUEUE_PARTITION=nightly SCANCEL_PARTITION=nightly SBATCH_WAIT=1 \
        start_farm run -j 0 --slurm 3 --listen 127.0.0.1:0
    eventually polled 5
    pending 3 || fail "the jobs are: $(squeue --all -t all)"
    stop_farm TERM '[03]'
    equal "$(squeue --all -h)" ''
}
test_hidden_jobs_are_counted() { with_slurm count_hidden_jobs; }

refuse_unlisted_jobs() {
    start_slurm
    use_slurm
    wrap_squeue true
    PATH=$PWD/bin:$PATH expect 2 farm run -j 0 --slurm 3 --for 10s --listen 127.0.0.1:0
    contains err 'squeue does not list job'
    equal "$(squeue -h -t all -o %T)" CANCELLED
}
test_unlisted_jobs_are_not_replaced() { with_slurm refuse_unlisted_jobs; }

outlive_a_failed_squeue() {
    start_slurm
    use_slurm 'poll = "1s"'
    mkdir bin
    printf '#!/bin/sh\n[ -n "$(%s -h)" ] && mkdir %s/failed 2>/dev/null && exit 1\nexec %s "$@"\n' \
        "$(command -v squeue)" "$PWD" "$(command -v squeue)" >bin/squeue
    chmod +x bin/squeue
    PATH=$PWD/bin:$PATH start_farm run -j 0 --slurm 3 --listen 127.0.0.1:0
    eventually sh -c '[ "$(squeue -h | wc -l)" = 3 ]'
    stop_farm TERM '[03]'
    [ -d failed ] || fail 'squeue never failed'
}
test_one_failed_squeue_does_not_end_the_run() { with_slurm outlive_a_failed_squeue; }

go_on_at_the_limit() {
    start_slurm
    use_slurm 'poll = "1s"'
    local limit
    for limit in 2 0; do
        echo "$limit" >limit
        start_farm run -j 0 --slurm 4 --listen 127.0.0.1:0
        eventually grep -q Limit run.err
        contains run.err "the other $((4 - limit)) will be submitted"
        echo 100 >limit
        eventually sh -c '[ "$(squeue -h | wc -l)" = 4 ]'
        stop_farm TERM '[03]'
    done
}
test_submit_limit_does_not_end_the_run() { with_slurm go_on_at_the_limit; }

# Two calls belong to the start. A slow machine only makes the allowance larger.
poll_seldom() {
    start_slurm
    use_slurm
    wrap_squeue env
    SECONDS=0
    PATH=$PWD/bin:$PATH expect 3 farm run -j 0 --slurm 1 --for 10s --listen 127.0.0.1:0
    polled 1
    ! polled $((3 + SECONDS / 60)) || fail "squeue ran $(wc -l <polls) times"
}
test_squeue_is_asked_once_a_minute() { with_slurm poll_seldom; }

run_cases
