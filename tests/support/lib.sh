# shellcheck shell=bash
# Sourced by each test in tests/cli. A case is a function named test_*, and `run_cases`, on the
# last line, runs each in an empty folder of its own. CASE=name runs one alone.
set -euo pipefail

FARM_SOURCE=${FARM_SOURCE:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
FARM=${FARM:-$FARM_SOURCE/build/farm}
export GIT_AUTHOR_NAME=farm-test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=farm-test GIT_COMMITTER_EMAIL=test@example.invalid
export GIT_CONFIG_GLOBAL=/dev/null
# shellcheck disable=SC2034
ARCHS=(arm32 x86-32 x86-64 aarch64)

farm() { timeout -k 10 "${FARM_TEST_TIMEOUT:-300}" "$FARM" "$@"; }

# capped COMMAND...: runs it with 512 MiB of data and 10 s of processor time for each process, to show
# that a refusal is cheap. A sanitizer's shadow memory fits under no such cap.
capped() (
    [ -n "${FARM_SANITIZED:-}" ] || ulimit -d $((512 * 1024)) -t 10
    "$@"
)

# compile ARCH ARGS...
compile() {
    local -A prefix=([arm32]=arm-linux-gnueabihf [x86-32]=i686-linux-gnu
        [x86-64]=x86_64-linux-gnu [aarch64]=aarch64-linux-gnu)
    "${prefix[$1]}-gcc" -O2 -g -pthread "${@:2}"
}

fail() {
    echo "FAILED at ${BASH_SOURCE[-1]##*/}:${BASH_LINENO[1]}: $*" >&2
    tail -n 40 out err >&2 2>/dev/null || true
    exit 1
}

# expect STATUS COMMAND...: leaves the command's output in ./out and ./err.
expect() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    [ "$status" = "$1" ] || fail "'${*:2}' gave status $status, not $1"
}

# holds JQ-FILTER [FILE]: the filter is true of ./out.
holds() { jq -e "$1" "${2:-out}" >/dev/null || fail "not true: $1"; }
contains() { grep -qF -- "$2" "$1" || fail "$1 lacks '$2'"; }
lacks() { ! grep -qF -- "$2" "$1" || fail "$1 holds '$2'"; }
equal() { [ "$1" = "$2" ] || fail "'$1' is not '$2'"; }

# eventually COMMAND...: waits up to two minutes for it to succeed.
eventually() {
    local deadline=$((SECONDS + ${PATIENCE:-120}))
    until "$@" >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$deadline" ] || fail "never true: $*"
        sleep 0.1
    done
}

end_jobs() {
    local pid
    for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
    wait
}

run_cases() {
    local name started
    scratch=$(mktemp -d)
    trap 'chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
    for name in $(compgen -A function "test_${CASE:-}"); do
        mkdir "$scratch/$name"
        started=$SECONDS
        (
            cd "$scratch/$name"
            trap end_jobs EXIT
            "$name"
        )
        echo "ok $name ($((SECONDS - started)) s)"
    done
}
