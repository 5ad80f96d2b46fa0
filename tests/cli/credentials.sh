#!/usr/bin/env bash
# Repositories behind HTTPS and SSH servers of our own, with the credentials where CI systems put them.
# shellcheck disable=SC2016
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

commit() {
    echo "$2" >"$1/version"
    git -C "$1" add -A
    git -C "$1" commit -qm "$2"
}

# served/vm, with the commits one and two.
origin() {
    git init -q -b main served/vm
    git -C served/vm config uploadpack.allowFilter true
    commit served/vm one
    commit served/vm two
}

# Sets $server, and $access to the options with which git can reach it.
serve_https() {
    openssl req -x509 -newkey ed25519 -nodes -subj /CN=git -addext subjectAltName=IP:127.0.0.1 \
        -keyout key.pem -out certificate.pem 2>/dev/null
    token=$(printf user:secret | base64)
    echo "Basic $token" >served/authorization
    background python3 "$FARM_SOURCE/tests/programs/git_https.py" "$PWD/served" certificate.pem key.pem >port 2>log
    eventually test -s port
    server=https://127.0.0.1:$(cat port)
    unset GIT_SSL_CAINFO
    access=(-c "http.sslCAInfo=$PWD/certificate.pem" -c "http.extraheader=Authorization: Basic $token")
}

serve_ssh() {
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh-keygen -q -t ed25519 -N '' -f user_key
    printf '%s\n' "HostKey $PWD/host_key" "AuthorizedKeysFile $PWD/user_key.pub" 'StrictModes no' \
        'PasswordAuthentication no' 'AcceptEnv GIT_PROTOCOL' >sshd_config
    [ "$EUID" != 0 ] || mkdir -p /run/sshd # As root, sshd does not start without it.
    cc "$FARM_SOURCE/tests/programs/inetd.c" -o inetd
    background ./inetd /usr/sbin/sshd -i -f "$PWD/sshd_config" -E "$PWD/log" >port
    eventually test -s port
    echo "[127.0.0.1]:$(cat port) $(cat host_key.pub)" >known_hosts
    server=ssh://127.0.0.1:$(cat port)$PWD/served
    access=(-c "core.sshCommand=ssh -F none -o BatchMode=yes -o UserKnownHostsFile=$PWD/known_hosts -i $PWD/user_key")
}

# configure REPO [FILE]
configure() {
    printf '%s\n' "project.repo = '$1'" "build.command = 'cp ${2:-version} \$FARM_OUT'" \
        'matrix.archs = "x86-64"' 'test.command = "true"' >farm.toml
}

# builds REV VERSION
builds() {
    expect 0 farm builds make "$1" --json
    equal "$(cat "$(field '.[0].folder')/version")" "$2"
}

partial_clone() {
    git clone -q --filter=blob:none "${access[@]}" "$server/vm" checkout
    cd checkout
    configure .
}

test_a_partial_clone_with_a_header() {
    origin
    serve_https
    partial_clone
    builds HEAD~ one
    expect 1 grep -rlF "$token" .farm
}

test_a_partial_clone_with_a_credential_helper() {
    origin
    serve_https
    partial_clone
    git config --unset http.extraheader
    echo "${server/\/\////user:secret@}" >.git/credentials
    git config credential.helper 'store --file=.git/credentials'
    builds HEAD~ one
}

test_a_helper_that_is_reset_and_set_again() {
    origin
    serve_https
    export GIT_CONFIG_GLOBAL=$PWD/global
    local helper="store --file=$PWD/credentials"
    echo "${server/\/\////user:secret@}" >credentials
    partial_clone
    git config --unset http.extraheader
    git config --global credential.helper "$helper"
    git config credential.helper ''
    git config --add credential.helper "$helper"
    builds HEAD~ one
}

test_a_partial_clone_with_an_ssh_key() {
    origin
    serve_ssh
    partial_clone
    builds HEAD~ one
}

test_a_partial_clone_of_a_pull_request() {
    origin
    git -C served/vm checkout -q --detach
    commit served/vm three
    commit served/vm four
    git -C served/vm update-ref refs/pull/1/merge HEAD
    git -C served/vm checkout -q main
    serve_https
    partial_clone
    git fetch -q origin refs/pull/1/merge
    git checkout -q FETCH_HEAD
    builds HEAD~ three
}

test_a_refusal_is_named_as_the_cause() {
    origin
    serve_https
    partial_clone
    echo 'Basic other' >../served/authorization
    expect 3 farm builds make
    contains err "partial clone, whose other files are at $server/vm"
    contains err 'could not read Username'
    lacks err corruption
}

test_a_submodule_on_the_same_server() {
    origin
    git init -q -b main served/top
    git -C served/top -c protocol.file.allow=always submodule add -q ../vm vm
    commit served/top top
    serve_https
    git clone -q "${access[@]}" "$server/top" checkout
    cd checkout
    configure . vm/version
    builds HEAD two
}

# A URL has no checkout, so the settings are the user's global ones.
by_url() {
    origin
    "serve_$1"
    export GIT_CONFIG_GLOBAL=$PWD/gitconfig
    local setting
    for setting in "${access[@]}"; do
        [ "$setting" = -c ] || git config --global "${setting%%=*}" "${setting#*=}"
    done
    configure "$server/vm"
    builds main two

    access=()
    partial_clone
    builds HEAD~ one
}

test_url_with_https() { by_url https; }
test_url_with_ssh() { by_url ssh; }

run_cases
