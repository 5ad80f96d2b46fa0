#!/usr/bin/env bash
# Repositories behind git's own protocol and HTTP, on servers of our own that misbehave.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"

answer_git() { exec git daemon --inetd --export-all --log-destination=none --base-path="$PWD"; }

answer_http() {
    local method target name value
    read -r method target _
    while IFS=$': \r' read -r name value && [ -n "$name" ]; do
        case ${name,,} in
        content-type) export CONTENT_TYPE=$value ;;
        content-length) export CONTENT_LENGTH=$value ;;
        content-encoding) export HTTP_CONTENT_ENCODING=$value ;;
        git-protocol) export GIT_PROTOCOL=$value ;;
        esac
    done
    printf 'HTTP/1.0 200 OK\r\n'
    REQUEST_METHOD=$method PATH_INFO=${target%%\?*} QUERY_STRING=${target#*\?} \
        GIT_PROJECT_ROOT=$PWD GIT_HTTP_EXPORT_ALL=1 exec git http-backend
}

# While ./silent exists, the server accepts connections but never answers. If ./last-answer exists,
# it answers once and then falls silent.
answer() {
    [ ! -e silent ] || exec cat 3>&1 >/dev/null
    [ ! -e last-answer ] || touch silent
    "answer_$1"
}
export -f answer answer_git answer_http

commit() {
    echo "$1" >vm/version
    git -C vm add -A
    git -C vm commit -qm "$1"
}

point_at() {
    cat >farm.toml <<END
project = { repo = "$1", ref = "topic" }
build.command = "cp version \$FARM_OUT"
matrix.archs = "x86-64"
test.command = "true"
END
}

# serve PROTOCOL [USER@]
serve() {
    git init -q -b topic vm
    commit one
    cc "$FARM_SOURCE/tests/programs/inetd.c" -o inetd
    ./inetd bash -c "answer $1" >port &
    server=$!
    eventually test -s port
    url=$1://${2:-}127.0.0.1:$(cat port)/vm
    point_at "$url"
}

# builds VERSION [REV]
builds() {
    expect 0 farm builds make --json "${@:2}"
    equal "$(cat "$(jq -r '.[0].folder' out)/version")" "$1"
}

survives_its_server() {
    local dropped
    serve "$@"
    commit two
    dropped=$(git -C vm rev-parse HEAD)
    builds two

    git -C vm reset -q --hard HEAD~
    commit rewritten
    builds rewritten
    expect 0 farm builds remove "$dropped"
    builds two "$dropped"

    git -C vm branch -m topic topic/next
    expect 2 farm builds make
    contains err "has no branch, tag or commit 'topic'"
    builds two "$dropped"
    git -C vm branch -m topic/next topic
    builds rewritten

    touch silent
    FARM_GIT_PATIENCE=300ms builds rewritten
    contains err "Going on with the last fetch of $1://127.0.0.1:$(cat port)/vm: git had no answer"

    kill "$server"
    wait "$server" || true
    builds rewritten
    contains err "Going on with the last fetch"
    lacks err secret

    # The last fetch is not used for a different URL.
    point_at "$url-other"
    expect 3 farm builds make
    contains err "cannot fetch"
    lacks err secret
}

test_git_daemon() { survives_its_server git; }
test_http() { survives_its_server http user:secret@; }

test_a_running_farm_follows_a_force_push_and_outlives_its_branch() {
    serve git
    sed -i 's/"true"/"sleep 0.3"/' farm.toml
    start_farm run -j 1 --no-chaos
    eventually is_true 'SELECT count(*) FROM counts'
    git -C vm commit -q --amend -m rewritten
    eventually grep -q rewritten run.err
    git -C vm branch -m topic other
    eventually grep -q "Staying on $(git -C vm rev-parse --short=10 HEAD)" run.err
    stop_farm INT 0
}

test_a_silent_server_that_was_never_fetched_is_status_3() {
    serve git
    touch silent
    FARM_GIT_PATIENCE=300ms expect 3 farm run --runs 1
    contains err "cannot fetch $url: git had no answer in 300ms"
}

test_a_server_that_falls_silent_after_its_first_answer_is_given_up() {
    serve git
    touch last-answer
    FARM_GIT_PATIENCE=150ms expect 3 farm builds make
    contains err "cannot fetch $url: git had no answer"
}

run_cases
