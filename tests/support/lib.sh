# shellcheck shell=bash
# Sourced by each test in tests/cli. A case is a function named test_*, and `run_cases`, on the
# last line, runs each in an empty folder of its own. CASE=name runs those that start with
# test_name. tests/cli/helpers.sh checks that each helper here fails when it should.
#
# `set -e` ignores a failure in `! command`, on the left of `&&`, and anywhere in a function that is
# called as a condition. Write one command on each line, or end the line with `|| fail WHY`.
set -euo pipefail
shopt -s inherit_errexit

FARM_SOURCE=${FARM_SOURCE:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
FARM=${FARM:-$FARM_SOURCE/build/farm}
test_script=$(realpath "$0")
background_pids=()
export GIT_AUTHOR_NAME=farm-test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=farm-test GIT_COMMITTER_EMAIL=test@example.invalid
export GIT_CONFIG_GLOBAL=/dev/null
# shellcheck disable=SC2034
ARCHS=(arm32 x86-32 x86-64 aarch64)
# shellcheck disable=SC2034
HOST_ARCH=$(uname -m | tr _ -)
# The numbers that the store uses for enums, as in controller/store/sql_enums.h.
# shellcheck disable=SC2034
OUTCOME_PASS=0 PURPOSE_SEARCH=0 ARTIFACT_LOG=0 ARTIFACT_CORE=1

BROKEN_PIPE=141

# A crash or a timeout fails the case, even if the caller ignores the status.
farm() {
    local status=0
    timeout -k 10 "${FARM_TEST_TIMEOUT:-300}" "$FARM" "$@" || status=$?
    ((status < 124 || status == BROKEN_PIPE)) || fail "'farm $*' crashed or timed out, with status $status"
    return "$status"
}

# Gives each process that this shell starts 512 MiB of data and 10 s of processor time. A sanitizer's
# shadow memory would not fit, so a sanitized build has no cap.
cap_resources() { [ -n "${FARM_SANITIZED:-}" ] || ulimit -d $((512 * 1024)) -t 10; }

# capped COMMAND...: runs it under that cap, to show that refusing an input costs little.
capped() (
    cap_resources
    "$@"
)

# compile ARCH ARGS...
compile() {
    local -A prefix=([arm32]=arm-linux-gnueabihf [x86-32]=i686-linux-gnu
        [x86-64]=x86_64-linux-gnu [aarch64]=aarch64-linux-gnu)
    "${prefix[$1]}-gcc" -O2 -g -pthread "${@:2}"
}

# fail WHY: ends the case. In a subshell, such as "$(...)", `exit` ends only that subshell, so the
# reason also goes to a file that run_cases reads when the case is over.
fail() {
    local frame place=''
    for ((frame = 1; frame < ${#FUNCNAME[@]}; frame++)); do
        [[ ${FUNCNAME[frame]} != run_case* ]] || break
        place+=" ${BASH_SOURCE[frame]##*/}:${BASH_LINENO[frame - 1]}"
    done
    if [ -n "${CASE_FAILURES:-}" ]; then
        echo "FAILED at$place: $*" >>"$CASE_FAILURES"
    else
        echo "FAILED at$place: $*" >&2
    fi
    tail -n 40 out err >&2 2>/dev/null || true
    exit 1
}

# expect STATUS COMMAND...: leaves the command's output in ./out and ./err. STATUS may be a pattern,
# such as '[01]'.
expect() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    # shellcheck disable=SC2053
    [[ $status == $1 ]] || fail "'${*:2}' gave status $status, not $1"
}

# jq's own all() is true of an empty list.
# shellcheck disable=SC2016
STRICT_ALL='def all(items; condition): [items | condition] |
        if length == 0 then error("all() has nothing to check") else map(select(not)) == [] end;
    def all(condition): all(.[]; condition);
    def all: all(.);'

# json_is_true JQ-FILTER [FILE]: FILE, or ./out, is one JSON value, and the filter's only result is
# `true`. In jq a missing key is null, and null is less than any number: write `(.runs | numbers) < 5`.
json_is_true() { [ "$(jq -cs "$STRICT_ALL map([$1])" "${2:-out}")" = '[[true]]' ]; }

# holds JQ-FILTER [FILE]: the same, as an assertion.
holds() { json_is_true "$@" || fail "not true of ${2:-out}: $1"; }

# field JQ-FILTER [FILE]: prints the filter's only result, which must not be null.
field() {
    holds "[$1] | length == 1 and .[0] != null" "${2:-out}"
    jq -rc "$1" "${2:-out}"
}

# Any file would match an empty text, and grep would take several lines for alternatives.
has_text() {
    [[ -n $2 && $2 != *$'\n'* ]] || fail "the text to look for must be one line, not '$2'"
    [[ -f $1 && -s $1 ]] || fail "$1 is missing or empty"
    grep -qF -- "$2" "$1"
}

# contains FILE TEXT, and lacks FILE TEXT. Both fail on a missing or empty file.
contains() { has_text "$1" "$2" || fail "$1 lacks '$2'"; }
lacks() { ! has_text "$1" "$2" || fail "$1 contains '$2'"; }

equal() { [ "$1" = "$2" ] || fail "'$1' is not '$2'"; }

# eventually COMMAND...: tries it until it succeeds, for up to WAIT_SECONDS. The command is a condition,
# so only its last status counts, and an assertion that fails in it ends the case at once.
eventually() {
    local deadline=$((SECONDS + ${WAIT_SECONDS:-120}))
    until "$@" >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$deadline" ] || fail "never true: $*"
        sleep 0.1
    done
}

# find_processes PGREP-ARGUMENT...: prints their ids. Finding none is no error, but a broken pgrep is.
find_processes() { pgrep "$@" || [ $? = 1 ] || fail "pgrep $* did not work"; }

# background COMMAND...: like `COMMAND &`, but if it crashes the case fails.
background() {
    "$@" &
    background_pids+=($!)
}

# expect_exit STATUS PID [LOG...]: waits for a background command. STATUS is as for `expect`.
expect_exit() {
    local status=0
    wait "$2" || status=$?
    # shellcheck disable=SC2053
    [[ $status == $1 ]] || fail "a background command gave status $status, not $1: $(cat /dev/null "${@:3}")"
}

# A background job that is killed as it starts still has its parent's traps, and runs them.
in_dying_job() { [[ " ${FUNCNAME[*]} " = *" end_jobs "* && $BASHPID != "${case_pid:-$$}" ]]; }

end_jobs() {
    local pid status
    ! in_dying_job || return 0
    for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
    for pid in "${background_pids[@]}"; do
        status=0
        wait "$pid" 2>/dev/null || status=$?
        ((status > 128)) || continue
        [[ $(kill -l "$status") =~ ^(INT|TERM|KILL)$ ]] || fail "a background command crashed, with status $status"
    done
    wait
}

# in_namespace FUNCTION UNSHARE-OPTION...: calls a function of this test file in new namespaces.
in_namespace() { NAMESPACED_FUNCTION=$1 unshare "${@:2}" bash "$test_script"; }

# `set -e` misses the failure of a command whose output is an argument, as in `equal "$(broken)" ''`,
# but an ERR trap sees it. A subshell may still lose its reader, as in `head <(yes)`.
on_error() {
    ! in_dying_job || return 0
    (($1 != BROKEN_PIPE || BASH_SUBSHELL == case_subshell)) || return 0
    [ -s "$CASE_FAILURES" ] || fail "'$2' gave status $1"
}

run_case() {
    case_subshell=$BASH_SUBSHELL case_pid=$BASHPID
    set -o errtrace
    trap 'on_error $? "$BASH_COMMAND"' ERR
    trap end_jobs EXIT
    "$1"
}

run_cases() {
    local name names started
    if [ -n "${NAMESPACED_FUNCTION:-}" ]; then
        run_case "$NAMESPACED_FUNCTION"
        return
    fi
    names=$(compgen -A function "test_${CASE:-}") || fail "no case is named test_${CASE:-}*"
    scratch=$(mktemp -d)
    export CASE_FAILURES=$scratch/failures
    : >"$CASE_FAILURES"
    trap 'cat "$CASE_FAILURES" >&2; chmod -R u+rwX "$scratch"; rm -rf "$scratch"' EXIT
    for name in $names; do
        mkdir "$scratch/$name"
        started=$SECONDS
        (
            cd "$scratch/$name"
            run_case "$name"
        )
        [ ! -s "$CASE_FAILURES" ] || exit 1
        echo "ok $name ($((SECONDS - started)) s)"
    done
}
