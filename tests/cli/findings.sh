#!/usr/bin/env bash
# Recipes, bisections and cross-checks stay with their failures when clusters are edited.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/two_bugs.sh
. "$(dirname "$0")/../support/two_bugs.sh"

findings_of() {
    farm show --json "$1" | jq -c '[.bisection.culprit, .recipe, .suspects, .cross_check.hits]'
}

signature_of() { farm show --json "$1" | jq -r '.signatures[0].id'; }

test_findings_follow_merge_split_undo_and_recluster() {
    two_bugs '["x86-64"]'
    expect 1 farm run --no-chaos --runs 4
    heap=$(cluster_of check_heap) parser=$(cluster_of parse_input)
    expect 0 farm bisect "$heap" --good start
    compile x86-64 -O0 vm/main.c -o hunted
    expect 1 farm hunt --runs 2 -- ./hunted heap
    expect 0 farm confirm "$heap"
    expect 0 farm show --json "$heap"
    holds '.bisection.subject == "Change heap" and .recipe.hits > 0 and .cross_check.hits > 0'
    found=$(findings_of "$heap") nothing=$(findings_of "$parser") signature=$(signature_of "$heap")

    expect 0 farm merge "$parser" "$heap"
    equal "$(findings_of "$parser")" "$found"
    expect 0 farm split "$parser" "$signature"
    part=$(cluster_of check_heap)
    expect 0 farm recluster
    equal "$(findings_of "$part")" "$found"
    equal "$(findings_of "$parser")" "$nothing"
    equal "$(sqlite3 .farm/farm.db "SELECT cluster_id FROM alerts WHERE kind = 'culprit'")" "$part"

    expect 0 farm undo
    equal "$(findings_of "$parser")" "$found"
    expect 0 farm undo
    equal "$(findings_of "$heap")" "$found"
    equal "$(findings_of "$parser")" "$nothing"
}

test_a_bisection_of_merged_bugs_stays_with_the_one_that_it_found() {
    two_bugs '["x86-64"]'
    printf '[[test]]\nname = "both"\ncommand = ["{build}/vm", "both"]\n' >>farm.toml
    expect 1 farm run --no-chaos --test both --rev heap --runs 2
    expect 1 farm run --no-chaos --test both --runs 2
    heap=$(cluster_of check_heap) parser=$(cluster_of parse_input)
    signature=$(signature_of "$heap")
    expect 0 farm merge "$parser" "$heap"
    expect 0 farm bisect "$parser" --good start --json
    holds '.subject == "Change heap"'
    expect 0 farm split "$parser" "$signature"
    expect 0 farm show --json "$(cluster_of check_heap)"
    holds '.bisection.subject == "Change heap"'
    expect 0 farm show --json "$parser"
    holds 'has("bisection") | not'
    expect 0 farm bisect "$parser" --good start --json
    holds '.subject? != "Change heap"'
}

test_an_answer_that_mixed_two_bugs_does_not_outlive_their_merge() {
    two_bugs '["x86-64"]'
    # The history now starts with the heap's bug.
    git -C vm reset -q --hard "$(git -C vm commit-tree -m First 'heap^{tree}')"
    git -C vm tag -f heap >/dev/null
    git -C vm cherry-pick parser >/dev/null
    printf '[[test]]\nname = "both"\ncommand = ["{build}/vm", "both"]\n' >>farm.toml
    expect 1 farm run --no-chaos --test both --rev heap --runs 2
    expect 1 farm run --no-chaos --test both --runs 2
    heap=$(cluster_of check_heap) parser=$(cluster_of parse_input)
    expect 0 farm merge "$parser" "$heap"
    expect 0 farm bisect "$parser" --json
    holds '.verdict == "not-in-history"'
    expect 0 farm undo
    expect 0 farm show --json "$parser"
    holds 'has("bisection") | not'
    equal "$(sqlite3 .farm/farm.db 'SELECT count(*) FROM bisection_counts')" 0
}

row_counts() {
    local table
    for table in clusters failures recipes bisections bisection_counts cross_checks alerts; do
        sqlite3 .farm/farm.db "SELECT '$table', count(*) FROM $table"
    done
}

test_findings_of_format_1_go_back_to_their_failures() {
    mkdir .farm
    sqlite3 .farm/farm.db <"$FARM_SOURCE/tests/stores/format-1.sql"
    before=$(row_counts)
    expect 0 farm show --json 4
    holds '.bisection.subject == "Change heap" and .bisection.cluster == "4"'
    holds '.recipe.hits == 8 and .cross_check.hits > 0'
    expect 0 farm show --json 2
    holds '.bisection.subject == "Change parser" and .recipe == null and .cross_check.hits == null'
    expect 0 farm show --json 3
    holds '.recipe.hits == 10 and (.recipe.stalls | length) > 0 and (.suspects | length) == 4'
    equal "$(row_counts)" "$before"
    equal "$(sqlite3 .farm/farm.db 'PRAGMA foreign_key_check')" ''
}

run_cases
