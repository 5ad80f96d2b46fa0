#!/usr/bin/env bash
# Remote workers, on loopback.
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/remote.sh"

test_workers_share_a_run_and_send_its_evidence() {
    toy_commit one 'if (sizeof seed == 4) assert(access("data file", R_OK));'
    toy_farm '["arm32", "aarch64"]'
    touch 'data file'
    start_controller --runs 16 --no-chaos
    start_worker small --arch arm32
    start_worker large --arch arm64
    await_farm 1
    holds '.runs == 16 and .passed > 0 and .passed + .failed == 16 and (.clusters | length) == 1' run.out
    equal "$(query "SELECT DISTINCT name FROM counts JOIN workers ON id = worker_id WHERE failed AND purpose = $PURPOSE_SEARCH")" small
    equal "$(query 'SELECT count(*) FROM kept_cores')" "$(query 'SELECT min(count(*), 2) FROM failures')"
    expect 0 farm check
    expect 0 farm debug 1 -- -batch -ex bt
    contains out 'main.c:8'
    expect 0 farm workers --json
    holds 'map(.name) | sort == ["large", "small"]'

    stop_worker
}

test_results_outlive_the_controller() {
    toy_commit one 'sleep(1);'
    toy_farm '["aarch64"]'
    start_controller --no-chaos
    start_worker steady
    eventually is_true 'SELECT count(*) FROM runs'
    stop_farm KILL 137
    eventually grep -q 'Waiting for' "$PWD-steady/err"
    local before
    expect 0 farm status --json
    before=$(field .runs)

    start_controller --no-chaos --runs 3
    await_farm 0
    expect 0 farm status --json
    holds ".runs == $before + 3"
    equal "$(query 'SELECT count(DISTINCT seed) = count(*) FROM runs')" 1
    expect 0 farm check
}

test_worker_gives_up_when_told_to() {
    toy_commit one
    toy_farm '["aarch64"]'
    start_controller
    stop_farm KILL 137
    expect 3 farm worker --controller "$url" --token-file .farm/token --patience 300ms
    contains err 'out of reach for'
}

test_worker_drains_and_builds() {
    toy_commit one 'sleep(1);'
    toy_farm '["aarch64"]'
    # shellcheck disable=SC2016
    build_on_workers '(pwd; ls $FARM_BUILD_CACHE) >$FARM_OUT/where'
    give_workers_a_cache
    ln -s "$usual_cache/images" "$worker_cache"
    mkdir "$worker_cache/build-cache"
    head -c 2M /dev/urandom >"$worker_cache/build-cache/filler"
    start_controller --no-chaos
    start_worker builder --builds --cache 1M
    eventually is_true 'SELECT count(*) FROM runs'
    stop_worker
    expect 0 farm workers --json
    holds '.[0].state == "left"'
    stop_farm INT 0
    holds ".runs == $(field '.[0].results') and .runs > 0 and .passed == .runs" run.out
    cat .farm/builds/*/out/where >where
    lacks where "$PWD/"
    lacks where filler
}

test_new_cluster_is_confirmed_natively_on_a_worker() {
    toy_commit one 'assert(seed < 0);'
    toy_farm '["x86-64"]'
    start_controller --no-chaos
    start_worker both
    eventually is_true 'SELECT sum(hits) FROM cross_checks'
    stop_farm INT 1
    expect 0 farm show 1 --json
    holds '.cross_check.verdict == "confirmed" and (.engines | sort) == ["native", "qemu-user"]'
}

test_refusals_are_clear() {
    toy_commit one
    toy_farm '["aarch64"]'
    printf '[req]\ndistinguished_name = name\n[name]\n' >openssl.cnf
    openssl req -config openssl.cnf -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=farm \
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem 2>/dev/null
    start_controller --runs 2 --tls-cert cert.pem --tls-key key.pem

    expect 3 farm worker --controller "$url" --token-file .farm/token
    contains err 'is not trusted'
    echo wrong >wrong
    expect 3 farm worker --controller "$url" --token-file wrong --ca-file cert.pem
    contains err 'token'
    expect 2 farm worker --controller http://farm.invalid --token-file .farm/token
    contains err 'in the clear'
    curl -s --cacert cert.pem -H "Authorization: Bearer $(cat .farm/token)" \
        -d '{"version": "0.0", "instance": "x"}' "$url/worker/sync" >out
    holds '.error | contains("must be the same")'

    printf '\xef\xbb\xbf%s\r\n' "$(cat .farm/token)" >saved-token
    start_worker trusted --ca-file "$PWD/cert.pem" --token-file "$PWD/saved-token"
    await_farm 0
    holds '.passed == 2' run.out
}

run_cases
