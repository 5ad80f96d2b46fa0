#!/usr/bin/env bash
# A store is open on one host at a time.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"

with_mounts() {
    local user=()
    [ "$(id -u)" = 0 ] || user=(--map-root-user)
    in_namespace "$1" "${user[@]}" --mount --uts --pid --fork --kill-child --mount-proc
}

# serve_in FOLDER: keeps its store open.
serve_in() {
    start_farm -C "$1" serve --listen 127.0.0.1:0
    eventually grep -q http run.out run.err
}

# From here on, new processes take this for another machine.
become_host() {
    hostname "$1"
    echo "$1" >"boot-of-$1"
    mount --bind "boot-of-$1" /proc/sys/kernel/random/boot_id
}

# The folders a/ and b/ show the same files, but share neither locks nor memory, like two NFS
# clients with `nolock`.
mount_twice() {
    mkdir disk a b
    bindfs --no-allow-other disk a
    bindfs --no-allow-other disk b
}

share_locks() {
    become_host first
    serve_in .
    farm backup saved
    become_host second
    expect 3 farm status
    contains err 'is open on another host, first'

    kill -STOP "$farm_pid"
    expect 3 farm status
    kill -CONT "$farm_pid"
    stop_farm TERM 0
    expect 0 farm status
    equal "$(cat err)" ''
    equal "$(find . -name 'farm.db.host-*')" ''
}
test_second_host_is_refused_until_the_first_has_left() { with_mounts share_locks; }

share_no_locks() {
    mount_twice
    serve_in a
    farm -C a backup "$PWD/saved"
    expect 3 farm -C b status
    contains err 'is open on another host'
    expect 3 farm -C b restore "$PWD/saved"
    contains err 'is open on another host'
    expect 0 farm -C a check
}
test_filesystem_need_not_share_locks() { with_mounts share_no_locks; }

crash() {
    serve_in .
    hostname renamed
    expect 0 farm status
    stop_farm KILL 137
    expect 0 farm status
    equal "$(cat err)" ''

    serve_in .
    stop_farm KILL 137
    become_host rebooted
    expect 0 farm check
    contains err 'was left open on renamed'
    expect 0 farm status
    equal "$(cat err)" ''
}
test_crash_or_new_name_locks_nobody_out() { with_mounts crash; }

wake_too_late() {
    mount_twice
    serve_in a
    local url
    url=$(grep -oh 'http://[0-9.:]*' run.out run.err | sed -n 1p)
    curl -fsS --noproxy '*' "$url/api/overview" >out
    kill -STOP "$farm_pid"
    expect 0 farm -C b check
    kill -CONT "$farm_pid"
    expect 22 curl -fsS --noproxy '*' "$url/api/overview"
}
test_suspended_host_gives_way() { with_mounts wake_too_late; }

run_cases
