#!/usr/bin/env bash
# Reports, verdicts and notifications, from night to night.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"

# nightly_run STATUS [OPTION...]
nightly_run() { expect "$1" farm run --runs 6 --no-chaos --report report "${@:2}"; }
xml_holds() { equal "$(xmllint --xpath "boolean($1)" report/junit.xml)" true; }

test_only_new_clusters_fail_the_night() {
    make_farm
    nightly_run 1 --fail-on new
    holds '(.new | length) == 1 and .runs == 6 and .known == []' report/report.json
    xml_holds '//testsuite[@tests=2 and @failures=1]/testcase[starts-with(@name, "=1+1 <img")]/failure'
    contains report/report.md "\`\` assert in heap_check: $MARKUP \`\`"
    contains report/index.html 'href="cluster-1.html"'
    expect 1 grep -rE 'hunter2|(href|src)="(/|http)' report # No secret, and no link out of the folder.
    expect 0 farm report
    equal "$(cat out)" "$(cat report/report.txt)"

    nightly_run 0 --fail-on new
    holds '.new == [] and .known[0].id == "1"' report/report.json
    xml_holds '//testsuite[@failures=0 and @skipped=1]'
    nightly_run 1
    expect 1 farm report --since 1h --fail-on new

    expect 0 farm mark 1 fixed
    nightly_run 1 --fail-on worse
    holds '.worse[0].news == "reopened"' report/report.json
    equal "$(farm clusters --json | jq -r '.[0].state')" open
}

test_quarantine_and_untested_cells() {
    make_farm
    cat >>farm.toml <<'END'
quarantine = true

[[test]]
name = "skipper"
command = ["/bin/false"]
skip_codes = [1]
END
    nightly_run 0 --fail-on new
    holds '.new[0].quarantined and .quarantine[0].fit == false' report/report.json
    holds '.untested | length == 1 and (.[0].cells[0] | startswith("skipper/"))' report/report.json
    xml_holds '//testsuite[@tests=3 and @failures=0 and @skipped=2]'
    nightly_run 3 --test skipper --fail-on new
    contains report/report.txt 'nothing was tested'
    rm -r report
    expect '[03]' farm run --runs 1 --no-chaos --report report # 3 if the one run is that of "skipper".
    holds '.untested | map(select(.reason | contains("before its turn")).count) | add >= 1' report/report.json
}

test_a_command_is_told_once() {
    make_farm
    cat >>farm.toml <<'END'
[notify]
command = 'test -e up && cat >>told && printf "%s\n" "$FARM_TEXT" >>texts'
END
    nightly_run 1
    contains err 'not delivered yet'
    touch up
    nightly_run 1
    echo card_check >bug
    nightly_run 1
    nightly_run 1
    equal "$(jq -sc 'map([.event, .cluster.id])' told)" '[["new","1"],["new","2"]]'
    contains texts "new cluster #2 assert in card_check: $MARKUP"
}

test_mistakes_are_found_before_the_night() {
    make_farm
    nightly_run 2 --fail-on old
    expect 3 farm run --runs 1 --report farm.toml/report
    printf '[notify]\nwebook = "x"\n' >>farm.toml
    nightly_run 2
    contains err "did you mean 'webhook'"
    sed -i 's|webook = "x"|webhook = "file:///etc/hostname"|' farm.toml
    nightly_run 2
    contains err webhook
    equal "$(farm status --json | jq .runs)" 0
}

test_rates() {
    expect 0 farm rates
    contains out 'No runs match'
    make_farm
    nightly_run 1
    expect 0 farm rates --json
    holds '(.rows | map(.runs) | add) == 6 and .rows[0].rate == 1 and (.rows[0].low | numbers) < 1'
    expect 0 farm rates --by test,day --test 'st*' --csv
    equal "$(cut -d, -f2,3,5 out)" $'test,stalls,failed\nsteady,false,0'
    expect 2 farm rates --since yesteryear
    expect 2 farm rates --since 1d --until 7d
    expect 2 farm report --since 2999-01-01
    expect 0 farm rates --by architecture,flavor --csv
    contains out arch,flavour,stalls
    expect 2 farm rates --cluster 7
}

test_the_examples_command_runs() {
    make_farm
    local command
    command=$(grep -rhoE 'farm run --for 8h[a-z -]*' "$FARM_SOURCE/examples/nightly" | sort -u)
    # shellcheck disable=SC2086
    expect 1 $command --runs 4
    equal "$(cd report && echo *.xml *.md index.html*)" 'junit.xml report.md index.html'
}

run_cases
