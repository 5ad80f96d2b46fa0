#!/usr/bin/env bash
# Just past each limit on requests and on workers. Those of a run are in misbehaving_tests.sh.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"
source "$(dirname "$0")/../support/served.sh"

exec_capped() {
    cap_resources
    exec "$@"
}

# Sets url and token.
start_capped_controller() {
    printf '[[test]]\nname = "t"\ncommand = ["/bin/true"]\nimage = "/"\nengine = "native"\n' >farm.toml
    background exec_capped "$FARM" run -j 0 --listen 0 >run.out 2>run.err
    eventually grep -q 'Listening at' run.err
    url=$(sed -n 's/Listening at //p' run.err)
    token=$(cat .farm/token)
}

# refused PATH BYTES TEXT: the request is refused for its Content-Length, before any body is sent.
refused() {
    authorized 413 "$1" -d '' -H "Content-Length: $2"
    holds ".error == \"the body of a request for $1 may have at most $3\""
}

test_requests() {
    start_capped_controller
    refused /api/clusters/1 $((2 ** 20 + 1)) '1.0 MiB'
    refused /worker/sync $((2 ** 26 + 1)) '64.0 MiB'
    refused /worker/artifact $((2 ** 36 + 1)) '64.0 GiB'
    refused /worker/built $((2 ** 36 + 1)) '64.0 GiB'
    head -c $((2 ** 20 + 1)) /dev/zero >body
    authorized 413 /api/clusters/1 --data-binary @body -H 'Transfer-Encoding: chunked'
    contains out 'at most 1.0 MiB'

    head -c 2049 /dev/zero | tr '\0' '[' >body
    authorized 400 /worker/sync --data-binary @body
    contains out 'maximum parsing depth'
    authorized 431 /api/clusters -H "X-Long: $(printf '%033000d' 0)"
    authorized 414 "/api/clusters?q=$(printf '%033000d' 0)"
    authorized 200 '/clusters?page=99999999999999999999'
}

test_silent_connections_keep_nobody_out() {
    local first other status=0
    start_capped_controller
    exec {first}<>"/dev/tcp/127.0.0.1/${url##*:}"
    # shellcheck disable=SC2034
    for _ in {1..512}; do exec {other}<>"/dev/tcp/127.0.0.1/${url##*:}"; done
    read -r -t 120 -u "$first" || status=$?
    equal "$status" 1 # Closed, and not timed out.
    authorized 200 /api/clusters
}

test_worker_options() {
    start_capped_controller
    local worker=(capped farm worker --controller "$url" --token-file token)
    head -c 4097 /dev/zero | tr '\0' x >token
    expect 2 "${worker[@]}"
    contains err 'token is larger than'
    printf 'one\ntwo\n' >token
    expect 2 "${worker[@]}"
    contains err 'on one line'
    expect 2 "${worker[@]}" -j 4097
    contains err 'from 1 to 4096'
    expect 2 "${worker[@]}" --cache lots
    contains err '--cache: '
    expect 2 "${worker[@]}" --engine native --arch "$([ "$(uname -m)" = x86_64 ] && echo arm64 || echo x64)"
    contains err 'leave nothing'
}

# Each quotation mark takes two bytes in JSON.
test_result_too_large_to_send() {
    toy_commit one 'extern int printf(const char *, ...);
        char name[4001] = "";
        for (int i = 0; i < 4000; i++) name[i] = 34;
        printf("1..6300\n");
        for (int i = 1; i <= 6300; i++) printf("ok %d - %d%s\n", i, i, name);'
    toy_farm '["x86-64"]'
    echo 'results = "-"' >>farm.toml
    use_bare_image
    give_workers_a_cache
    start_controller --no-chaos --runs 1
    start_worker small
    await_farm 3
    equal "$(query 'SELECT DISTINCT reason FROM runs')" 'its cases and evidence are over the 48.0 MiB that a worker can send'
    stop_worker
}

run_cases
