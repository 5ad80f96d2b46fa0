#!/usr/bin/env bash
# A controller and a worker on two machines, each a network namespace of this test's own.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"
# shellcheck source=../support/remote.sh
. "$(dirname "$0")/../support/remote.sh"

elsewhere() { nsenter --net --target "$other" "$@"; }
has_own_network() { [ "$(readlink "/proc/$other/ns/net")" != "$(readlink /proc/self/ns/net)" ]; }

connect_two_machines() {
    background unshare --net sleep 600
    other=$!
    eventually has_own_network
    ip link set lo up
    ip link add here type veth peer name there netns "$other"
    ip address add 192.0.2.1/24 dev here
    ip link set here up
    elsewhere ip address add 192.0.2.2/24 dev there
    elsewhere ip link set there up
}

fetch() { elsewhere curl -s --noproxy '*' --max-time 60 -o out -w '%{http_code}' "$@"; }

work_from_another_machine() {
    connect_two_machines
    toy_commit one 'assert(seed % 3);'
    toy_farm '["x86-64"]'
    use_bare_image
    CI='' start_farm run -j 0 --no-chaos --runs 30 --listen 192.0.2.1:0
    eventually grep -q 'signs you in' run.out
    local link
    link=$(grep -o 'https://.*' run.out)
    url=${link%%/\?*}
    equal "$link" "$url/?token=$(cat .farm/token)"
    lacks run.err "$(cat .farm/token)"

    equal "$(fetch --cacert .farm/tls.crt "$url/api/workers")" 401
    equal "$(fetch "${url/https/http}/api/workers" -H "Authorization: Bearer $(cat .farm/token)")" 401
    equal "$(fetch --cacert .farm/tls.crt -L -c cookies "$link")" 200
    contains out 'Signed in'

    mkdir far
    background nsenter --net --target "$other" env no_proxy='*' "$FARM" -C far worker --name far -j 1 \
        --controller "$url" --token-file "$PWD/.farm/token" 2>far.err
    expect_exit 1 "$farm_pid" run.err far.err
    expect 0 farm rates --by worker --json
    holds '.rows | length == 1 and .[0].worker == "far" and .[0].runs == 30'
    expect 0 farm workers --json
    holds '[.. | .state? | strings] == ["left"]'
}

test_a_worker_joins_over_tls() {
    in_namespace work_from_another_machine --map-root-user --net
}

test_a_ci_log_gets_no_token() {
    make_farm
    CI=true expect 1 farm run --runs 4 --no-chaos --listen 0
    lacks out "$(cat .farm/token)"
    lacks err "$(cat .farm/token)"
}

run_cases
