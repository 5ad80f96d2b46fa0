#!/usr/bin/env bash
# The helpers in tests/support must fail when they should, or no other test means anything.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"

# run_body COMMANDS: runs them as the one case of another test file.
run_body() {
    printf '%s\n' 'source "$FARM_SOURCE/tests/support/lib.sh"' 'source "$FARM_SOURCE/tests/support/toy.sh"' \
        "test_body() {" "$1" 'touch "$OLDPWD/finished"' '}' run_cases >case.sh
    rm -f finished
    env -u CASE_FAILURES FARM_SOURCE="$FARM_SOURCE" FARM=/bin/sh CASE="${2:-}" bash case.sh >log 2>&1
}

# `passes` and `fails` use none of the helpers that they test.
give_up() {
    printf '%s\n' "$1" "$(cat log)" >&2
    exit 1
}
passes() { if ! run_body "$1" || [ ! -e finished ]; then give_up "This should pass: $1"; fi; }

# fails COMMANDS MESSAGE [CASE]
fails() {
    if run_body "$1" "${3:-}" || ! grep -qF -- "$2" log || grep -q '^ok' log; then
        give_up "This should fail with \"$2\": $1"
    fi
}

test_holds() {
    passes 'echo "{\"a\": [1]}" >out; holds ".a == [1] and all(.a[]; . == 1) and (.a | all(. > 0) and all)"'
    fails 'echo 1 >out; holds ". == 2"' 'FAILED at lib.sh:'
    fails 'echo 1 >out; holds ". == 2"' ' case.sh:4: not true of out: . == 2'
    fails 'holds true' 'not true'
    fails ': >out; holds true' 'not true'
    fails 'echo "1 {" >out; holds ". == 1"' 'not true'
    fails 'echo 2 1 >out; holds ". == 1"' 'not true'
    fails 'echo 2 1 >out; holds "select(. == 1) | true"' 'not true'
    fails 'echo "[2, 1]" >out; holds ".[] == 1"' 'not true'
    fails 'echo "[]" >out; holds ".[] == 1"' 'not true'
    fails 'echo 0 >out; holds .' 'not true'
    fails 'echo "[]" >out; holds "all(. == 1)"' 'nothing to check'
    fails 'echo "[]" >out; holds "all(.[]; . == 1)"' 'nothing to check'
    fails 'echo "[1, 2]" >out; holds "all(. == 1)"' 'not true'
}

test_field() {
    passes 'echo "{\"a\": \"b\"}" >f; [ "$(field .a f)" = b ]'
    fails 'echo {} >out; : "$(field .a)"' 'not true'
    fails ': >out; : "$(field .a)"' 'not true'
    fails 'echo "[1, 2]" >out; : "$(field ".[]")"' 'not true'
}

test_text() {
    passes 'echo a.c >f; contains f a.c; lacks f a..; equal a a'
    fails 'echo a >f; contains f b' "f lacks 'b'"
    fails 'echo a >f; contains f ""' 'one line'
    fails 'echo a >f; contains f "$(printf "a\nb")"' 'one line'
    fails 'echo a >f; lacks f a' "f contains 'a'"
    fails 'lacks f a' 'missing or empty'
    fails ': >f; lacks f a' 'missing or empty'
    fails 'equal a b' "'a' is not 'b'"
}

test_statuses() {
    passes 'expect 3 farm -c "exit 3"; expect "[01]" capped false; eventually true; farm -c "exit 1" || true'
    fails 'expect 1 true' 'status 0, not 1'
    fails 'expect "[01]" farm -c "exit 2"' 'status 2'
    fails 'WAIT_SECONDS=0 eventually false' 'never true'
    fails 'farm -c "kill -SEGV \$\$" || true' 'crashed or timed out, with status 139'
    fails 'if farm -c "kill -ABRT \$\$" | cat; then :; fi' 'status 134'
    fails 'FARM_TEST_TIMEOUT=0.1 farm -c "exec sleep 60" || true' 'status 124'
}

test_failures_in_subshells() {
    passes 'head -n 1 <(yes); equal "$(false || true)" ""; if [ -n "$(false)" ]; then exit 1; fi'
    fails 'false' "'false' gave status 1"
    fails 'equal "$(false)" ""' "'false' gave status 1"
    fails 'equal "$(false | cat)" ""' 'gave status 1'
    fails 'local x=$(false; true)' "'false' gave status 1"
    fails 'for x in $(false); do :; done' "'false' gave status 1"
    fails 'cat <(false)' "'false' gave status 1"
    fails '(equal a b) || true' "'a' is not 'b'"
    fails 'eventually equal a b' "'a' is not 'b'"
}

test_background_commands() {
    passes 'background sleep 60; background false; expect_exit 1 $!'
    fails 'background true; expect_exit 1 $!' 'status 0, not 1'
    fails 'start_farm -c "kill -SEGV \$\$"; eventually test ! -e /proc/$!; sleep 0' 'crashed, with status 139'
    passes 'no_strays; touch f; background tail -f "$PWD/f"; eventually pgrep -f "$PWD/f"; equal "$(strays)" $!'
    fails 'pgrep() { return 2; }; eventually no_strays' 'did not work'
}

test_a_namespace_reports_to_its_case() {
    passes '[ -z "${NAMESPACED_FUNCTION:-}" ] || exit 0; in_namespace test_body --user'
    fails '[ -n "${NAMESPACED_FUNCTION:-}" ] || in_namespace test_body --user
        [ -z "${NAMESPACED_FUNCTION:-}" ] || { equal "$(false)" ""; exit 0; }' "'false' gave status 1"
}

test_a_name_that_matches_no_case() {
    fails true 'no case is named test_other' other
}

# A file that never calls run_cases passes, and a second case of the same name replaces the first.
test_every_case_is_run() {
    local file
    for file in "$FARM_SOURCE"/tests/cli/*.sh; do
        equal "$file: $(tail -n 1 "$file")" "$file: run_cases"
        equal "$(grep -o '^test_\w*' "$file" | sort | uniq -d)" ''
    done
}

run_cases
