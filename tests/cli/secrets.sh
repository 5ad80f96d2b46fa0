#!/usr/bin/env bash
# Secrets reach no store, report, notification, export or page.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"
source "$(dirname "$0")/../support/toy.sh"
source "$(dirname "$0")/../support/served.sh"
source "$(dirname "$0")/../support/remote.sh"

# The tests' scripts never spell these out. Each has the mark that no_leak looks for near its start.
export DEPLOY=Zq81Lm44Xw72Kp90Rt35Vb16
export CI=1

# no_leak: in this folder, with blobs and archives unpacked.
no_leak() {
    local file
    mkdir -p unpacked
    while read -r file; do
        zstd -qdc "$file" >"unpacked/${file##*/}"
    done < <(find .farm/blobs -type f)
    for file in *.tar.gz; do [ ! -e "$file" ] || tar -C unpacked -xf "$file"; done
    grep -rqF '********' unpacked || fail "nothing was masked"
    equal "$(grep -rlaF -e Zq81Lm -e "$(printf %s "$DEPLOY" | base64)" . || true)" ''
}

leaky_farm() {
    cat >farm.toml <<'END'
[defaults]
engine = "native"
image = "/"
pass_env = ["DEPLOY", "CI"]

[notify]
command = "cat >>notified"

[[test]]
name = "assert"
command = '''
printf %s "$DEPLOY" | base64
echo "$DEPLOY" >"crash-$DEPLOY.txt"
printf 'vm: a.c:1: f: Assertion `%.9s' "$DEPLOY"; sleep 0.1; printf '%s == 1\047 failed.\n' "${DEPLOY#?????????}"
exit 134
'''
crash_files = ["crash-*"]

[[test]]
name = "cut"
command = 'printf "BAD %0186d %s\n" 0 "$DEPLOY"'
fail_patterns = ["BAD"]

[[test]]
name = "cases"
command = 'printf "1..2\nok 1 - a $DEPLOY\nnot ok 2 - b $DEPLOY\n# got $DEPLOY\n" >r.tap'
results = "r.tap"

[[test]]
name = "skip"
command = 'echo "SKIP $DEPLOY"'
skip_patterns = ["SKIP"]

[[test]]
name = "judged as printed"
command = 'echo "$DEPLOY"'
pass_patterns = ["^Zq\\d+"]
END
}

test_passed_values() {
    leaky_farm
    expect 1 farm run --runs 5 -j 1 --report report --json
    holds '[.passed, .failed, .skipped] == [1, 3, 1] and any(.clusters[]; .title | test("\\* == 1"))'
    cp out run.json
    for id in $(jq -r '.clusters[].id' run.json); do farm export "$id" --no-core >/dev/null; done
    contains notified '********'
    no_leak
}

test_the_token_of_a_webhook() {
    printf '%s\n' '[notify]' 'webhook = "$HOOK"' 'on = ["gone"]' '[[test]]' "command = 'cat $PWD-hook; exit 1'" \
        "files = ['$PWD-hook']" >farm.toml
    echo "error: cannot post to /services/$DEPLOY" >"$PWD-hook"
    # No cluster goes, so nothing is sent.
    HOOK=https://hooks.invalid/services/$DEPLOY expect 1 farm run --runs 1 --report report
    expect 0 farm show 1 --log
    contains out '/services/****'
    no_leak
}

test_imported_log() {
    leaky_farm
    echo "vm: a.c:1: f: Assertion \`get(https://ci:${DEPLOY:0:7}@host, $DEPLOY)' failed." >ci.log
    expect '[01]' farm import --arch x86-64 ci.log
    rm ci.log
    no_leak
}

test_worker_masks_its_own_values() {
    toy_commit leak 'dprintf(2, "vm: a.c:1: f: Assertion `%s\x27 failed.\n", getenv("DEPLOY")); return 134;'
    toy_farm '["x86-64"]'
    sed -i 's/-O2/-O2 -include stdio.h/' farm.toml
    echo 'pass_env = ["DEPLOY"]' >>farm.toml
    give_workers_a_cache
    use_bare_image
    DEPLOY='' start_controller --runs 1
    start_worker one
    await_farm 1
    no_leak
}

test_build_log() {
    toy_commit first
    toy_farm '["x86-64"]'
    cat >vm/build.sh <<'END'
cat "$FARM_PROJECT/.farm/token"
echo "$DEPLOY"
printf 'error: PRIVATE https://ci:Zq81'; sleep 0.2; echo 'Lm44@host/x?private_token=Zq81''Lm45'
exit 1
END
    toy_commit leak
    sed -i 's/^command = ".FARM_CC.*/command = "sh build.sh"\npass_env = ["DEPLOY"]/' farm.toml
    serve 127.0.0.1:0
    expect 1 farm run --runs 2 --report report
    contains err 'PRIVATE https://*****'
    cp err run.err
    no_leak
    equal "$(grep -rlF "$token" . | sort | xargs)" './.farm/token ./serve.out'

    for path in /overview /builds /report /clusters /clusters/1 /runs/1 '/test?name=alloc' /rates; do
        for prefix in '' /api; do
            answers 200 "$prefix$path"
            lacks out PRIVATE
        done
    done
    equal "$(grep -l PRIVATE report/*.html || true)" ''
    authorized 200 /builds
    contains out PRIVATE
}

test_build_on_a_worker() {
    toy_commit first
    toy_farm '["x86-64"]'
    build_on_workers 'echo $DEPLOY; exit 1'
    give_workers_a_cache
    DEPLOY='' start_controller --runs 2
    start_worker one --builds --pass-env DEPLOY
    await_farm 1
    no_leak
}

test_repository_with_a_password() {
    toy_farm '["x86-64"]'
    sed -i 's|^repo = .*|repo = "file://ci:Zq81Lm44@/none"|' farm.toml
    expect '[23]' farm run --runs 1 --report report
    rm farm.toml
    equal "$(grep -rlaF Zq81Lm . || true)" ''
}

run_cases
