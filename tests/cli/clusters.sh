#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
source "$(dirname "$0")/../support/lib.sh"

logs=$FARM_SOURCE/tests/logs
imports=0

# import_logs FOLDER/N...: imports those logs as new runs.
import_logs() {
    local name
    for name; do
        imports=$((imports + 1))
        expect 0 farm import --arch x64 --test t --time "${imports}m" "$logs/$name.log"
    done
}
counts() { farm clusters --json | jq -r 'sort_by(.id) | map("\(.id)=\(.count)") | join(" ")'; }
failures_in_rates() { farm show "$1" --json | jq '[.rates | .. | .failed? // empty] | first'; }
sql() { sqlite3 .farm/farm.db "$1"; }

test_import_counts_each_run_once() {
    expect 2 farm import "$logs/none/1.log"
    contains err --arch
    local options=(--arch arm64 --config GCStress --commit 0123abcd --time 2026-03-04 --json)
    expect 0 farm import "${options[@]}" "$logs/c-region-top" "$logs/none"
    holds '.runs == 15 and .failed == 5 and .passed == 10 and .clusters[0].count == 5'
    tar czf again.tgz -C "$logs" c-region-top none
    expect 0 farm import "${options[@]}" again.tgz
    holds '.runs == 0 and .repeats == 15'
    expect 0 farm show 1 --json
    holds '.count == 5 and .archs == ["aarch64"] and .engines == ["imported"]'
    holds '.example | .config == "gcstress" and .commit == "0123abcd" and .time == 1772582400000000'
    holds '.frames[0].function | contains("region_retire")'
    expect 0 farm show 1
    contains out 'Follow-on'
}

test_import_reads_results_files() {
    cat >junit.xml <<'END'
<testsuite><testcase classname="A" name="good"/><testcase classname="A" name="bad">
<failure>java.lang.IllegalStateException: slot 4
	at vm.Linker.bind(Linker.java:9)</failure></testcase></testsuite>
END
    printf '1..2\nok 1\nok 2\n' >whole.txt
    printf '1..3\nok 1\n' >cut.tap
    echo '1..0 # SKIP no FPU' >none.tap
    echo 'FAIL: sort (exit code 3)' >plain.log
    expect 0 farm import --arch x86 --json junit.xml whole.txt cut.tap none.tap plain.log
    holds '[.passed, .failed, .skipped] == [1, 3, 1]'
    holds '.clusters[0].title | contains("vm.Linker.bind")'
    echo '<testsuite><a></b>' >broken.xml
    expect 3 farm import --arch x86 broken.xml
    contains out broken.xml
}

test_import_takes_only_a_finished_run_for_a_pass() {
    mkdir open passed
    : >open/empty.log
    echo 'starting the heap' >open/silent.log
    printf 'PASS: a\nPASS: b\nPA' >open/cut.log
    printf 'Ran 4 tests\n\nOK\nPASS: next\n' >open/second-suite.log
    { echo 'checkout: exit code 0' && seq 50; } >open/after-a-step.log
    printf 'FAIL: gc\nupload: exit code 0\n' >open/mixed.log
    printf 'Ran 0 tests in 0.0s\n\nOK\nexit code 0\n' >no-tests.log
    { seq 100000 && echo '[  PASSED  ] 2 tests.' && seq 50; } >passed/long.log
    printf 'test result: ok. 3 passed;\n\ntest result: ok. 0 passed;\n' >passed/cargo.log
    printf '# PASS:  3\n# FAIL:  0\n# ERROR: 0\n' >passed/automake.log
    printf '\0\0\0\1Bud1' >passed/.DS_Store
    expect 0 farm import --arch x64 --json open passed no-tests.log
    holds '[.passed, .failed, .skipped, .undecided] == [3, 0, 7, 6]'
    expect 0 farm import --arch x64 --json --passed open no-tests.log "$logs/c-region-top/1.log"
    holds '[.passed, .failed, .repeats] == [6, 1, 1]'
    expect 0 farm import --arch arm open
    contains out --passed
    expect 2 farm import --arch x64 --passed --failed open
}

test_import_keeps_every_log_of_several_batches() {
    mkdir many
    for n in {1..300}; do printf 'run %s\nFAIL: t\n' "$n" >"many/$n.log"; done
    expect 0 farm import --arch x64 --test t --json many
    holds '.failed == 300 and .clusters[0].count == 300'
    equal "$(sql 'SELECT count(DISTINCT hash) FROM artifacts')" 300
    expect 0 farm check
}

test_merge_and_split_undo_with_later_failures() {
    import_logs c-dfree-symtab/1 c-dfree-codecache/1 c-region-top/1
    expect 0 farm show 1 --json
    holds '.related[0] | .id == "2" and .why == "also in vm_free"'
    expect 0 farm merge 1 2
    expect 0 farm merge 3 2
    import_logs c-dfree-codecache/4
    equal "$(counts)" 3=4
    equal "$(failures_in_rates 2)" 4
    expect 0 farm undo 1
    equal "$(counts)" "2=2 3=2"
    equal "$(failures_in_rates 2)" 2
    expect 2 farm undo 1
    expect 2 farm merge 1 3

    expect 2 farm split 2 2
    expect 0 farm split 3 1
    import_logs c-dfree-symtab/2
    equal "$(counts)" "2=2 3=1 4=2"
    expect 0 farm split 2 --failure 2
    equal "$(counts)" "2=1 3=1 4=2 5=1"
    for _ in 1 2 3; do expect 0 farm undo; done
    equal "$(counts)" "1=2 2=2 3=1"
    expect 2 farm undo
    expect 0 farm show 5 --json
    holds '.id == "2"'
}

test_fields_are_set_and_undone() {
    import_logs c-region-top/1
    farm clusters --json >before
    holds 'length == 1' before
    expect 0 farm rename 1 $'mine \e[31m<b>'
    expect 0 farm note 1 first
    expect 0 farm note 1 second
    expect 0 farm ticket 1 VM-1
    expect 2 farm mark 1 fxed
    expect 0 farm mark 1 Ignored
    expect 0 farm show 1
    lacks out $'\e'
    expect 0 farm show 1 --json
    holds '.note == "second" and .ticket == "VM-1" and .state == "ignored" and (.edits | length) == 5'
    expect 2 farm undo 2
    for _ in 1 2 3 4 5; do expect 0 farm undo; done
    equal "$(farm clusters --json)" "$(cat before)"
}

test_known_rules_mark_old_and_new_failures() {
    import_logs c-region-top/1 go-nil-scope/1
    printf 'Connection \e[1mreset\r\nFAIL: t\r\n' | iconv -t utf-16 >net.log
    printf 'wrong sum\nFAIL: t\n' >sum.log
    expect 0 farm import --arch x64 --test t net.log sum.log
    expect 0 farm known --pattern 'region_\w+' --try --json
    holds 'map([.id, .matched, .state]) == [["1", 1, "open"]]'
    expect 2 farm known --pattern '.*'
    expect 0 farm known --pattern 'region_\w+' --ticket VM-2
    expect 0 farm known 'Connection reset'
    import_logs c-region-pinned/1
    expect 0 farm import --arch arm --test t net.log
    expect 0 farm clusters --state known --json
    holds 'map([.id, .count, .ticket]) == [["4", 2, null], ["1", 1, "VM-2"], ["5", 1, "VM-2"]]'

    expect 0 farm known --remove 2
    equal "$(counts)" "1=1 2=1 3=3 5=1"
    expect 0 farm undo
    equal "$(counts)" "1=1 2=1 3=1 4=2 5=1"
    expect 0 farm undo 1
    expect 0 farm clusters --json
    holds 'map(select(.state == "known" or .ticket).id) == ["4"]'
}

test_recluster_regroups_all_but_what_people_edited() {
    import_logs c-region-top/1 c-region-pinned/1 go-nil-scope/1 go-nil-proto/1 rust-spill-slots/1
    expect 0 farm merge 1 2
    expect 0 farm rename 1 regions
    # Make the store look as if an older version had put the two Go bugs in one cluster.
    sql "UPDATE failures SET cluster_id = 3, signature_id = 3 WHERE id = 4;
        DELETE FROM signatures WHERE id = 4; DELETE FROM clusters WHERE id = 4;
        UPDATE signatures SET version = 0, key = 'old ' || key"
    expect 0 farm recluster --json
    holds '.moved == 1 and .clusters == 4'
    equal "$(counts)" "1=2 3=1 5=1 6=1"
    import_logs c-region-pinned/2
    expect 0 farm clusters --json
    holds '.[0] | .title == "regions" and .count == 3'
    expect 0 farm undo 1
    equal "$(counts)" "1=1 2=2 3=1 5=1 6=1"
}

run_cases
