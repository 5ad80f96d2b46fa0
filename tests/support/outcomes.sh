# shellcheck shell=bash
# A farm.toml of many small tests, each with the outcome that it must have.

# begin_tests ARCH ENGINE
begin_tests() {
    printf '%s\n' '[matrix]' "archs = '$1'" "engine = '$2'" '[crosscheck]' 'enabled = false' \
        '[chaos]' 'share = 0' >farm.toml
    : >"$PWD-expected"
}

# add_test NAME GLOB COMMAND [KEY...]: GLOB is for "OUTCOME: REASON [CLUSTER'S TITLE]", or "pass".
add_test() {
    printf '%s|%s\n' "$1" "$2" >>"$PWD-expected"
    printf '%s\n' '[[test]]' "name = '$1'" "command = '''$3'''" "${@:4}" >>farm.toml
}

# script NAME LINE...
script() {
    printf '%s\n' "${@:2}" >"$1"
    chmod +x "$1"
}

# outcomes_of TEST: each different outcome that its search runs had, one to a line.
outcomes_of() {
    sqlite3 .farm/farm.db "SELECT DISTINCT CASE runs.outcome WHEN $OUTCOME_PASS THEN 'pass' ELSE
        json_extract('[0, \"assert\", \"crash\", \"hang\", \"wrong exit\", \"skip\", \"infra error\"]',
            '\$[' || runs.outcome || ']') || ': ' || reason || coalesce(' [' || title || ']', '') END
        FROM runs JOIN cells ON cells.id = cell_id LEFT JOIN failures ON run_id = runs.id
        LEFT JOIN clusters ON clusters.id = cluster_id WHERE cells.test = '$1' AND purpose = $PURPOSE_SEARCH ORDER BY 1"
}

# check_outcomes [RUNS-OF-EACH]
check_outcomes() {
    local name glob actual wrong=''
    expect '[0-3]' farm run --runs "$(($(wc -l <"$PWD-expected") * ${1:-1}))"
    while IFS='|' read -r name glob; do
        actual=$(outcomes_of "$name")
        # shellcheck disable=SC2053
        [[ $actual == $glob ]] || wrong+=$'\n'"$name gave '$actual', not '$glob'"
    done <"$PWD-expected"
    [ -z "$wrong" ] || fail "$wrong"
}
