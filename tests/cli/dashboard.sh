#!/usr/bin/env bash
# The server, as curl sees it.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"

PAGES=(/overview /clusters /rates /report /builds /workers)

served_farm() {
    make_farm
    expect 1 farm run --runs 4 --no-chaos
    serve 0
    authorized 200 /api/clusters/1
    run=/runs/$(field .example.run)
}

test_an_empty_farm_has_every_page() {
    serve 0
    for page in "${PAGES[@]}"; do
        answers 200 "$page"
        answers 200 "/api$page"
        holds 'type == "object" or . == []'
    done
    answers 200 /
    contains out 'Nothing has run yet'
    answers 200 /metrics
    equal "$(stat -c %a .farm/token)" 600
    expect 3 farm serve --listen "${url#http://}"
    contains err 'already in use'
    expect 2 farm serve --listen 99999
    expect 2 farm serve --listen nonsense:port
}

test_a_reset_clears_the_broken_build() {
    toy_commit good
    toy_farm '["x86-64"]'
    printf '[bisect]\nauto = false\n' >>farm.toml
    toy_commit broken 'does not compile'
    expect '[13]' farm run --runs 1 --no-chaos
    serve 0
    answers 200 /metrics
    contains out 'farm_broken_builds 1'
    answers 200 /api/overview
    lacks out "$PWD"
    # A repository that cannot be read tells nothing new.
    mv vm away
    answers 200 /
    contains out 'The latest commit that farm has fetched'
    mv away vm
    git -C vm reset -q --hard HEAD~
    answers 200 /metrics
    contains out 'farm_broken_builds 0'
    answers 200 /
    lacks out 'does not build</a>'
}

test_a_store_of_format_1_has_no_repository_to_ask() {
    mkdir .farm
    sqlite3 .farm/farm.db <"$FARM_SOURCE/tests/stores/format-1.sql"
    serve 0
    answers 200 /metrics
    contains out 'farm_broken_builds '
    equal "$(query 'SELECT count(*), count(folder) FROM branch')" '1|0'
}

test_related_clusters_lead_to_the_rest() {
    local name
    mkdir logs
    for name in {a..e}{a..j}; do
        printf '%s\n' 'Segmentation fault' "#0  0x00401000 in f_$name () at $name.c:1" >"logs/$name.log"
    done
    expect 0 farm import --test many --arch arm32 logs
    serve 0
    answers 200 /clusters/1
    contains out 'The first 8 of 41 related clusters'
    contains out 'Search all clusters'
    answers 200 '/clusters/1?all=related-clusters'
    equal "$(grep -o 'also mostly in' out | wc -l)" 41
    expect 0 farm show 1
    contains out 'more related clusters (--all'
}

test_show_says_that_it_has_only_the_latest_failures() {
    make_farm
    local i
    for i in {1..7}; do { echo "run $i" && ./test.sh; } >"$i.log" || true; done
    expect 0 farm import --arch x86-64 --json ./?.log
    expect 0 farm show "$(field '.clusters[0].id')"
    contains out 'The latest 5 of 7'
}

test_a_long_source_line_says_that_it_is_cut() {
    toy_commit broken "assert(seed < 0);  /* $(printf 'é%.0s' {1..200}) */"
    toy_farm '["x86-64"]'
    printf '[bisect]\nauto = false\n' >>farm.toml
    expect 1 farm run --runs 1 --no-chaos
    serve 0
    answers 200 /clusters/1
    contains out 'éé… (189 more bytes in the file)'
}

test_the_report_leads_to_every_untested_cell() {
    make_farm
    printf '[[test]]\nname = "t%d"\ncommand = ["/bin/true"]\n' {1..1010} >>farm.toml
    expect '[01]' farm run --runs 1 --no-chaos
    expect 0 farm report
    contains out 'more (see farm plan --all)'
    expect 0 farm plan --all
    equal "$(grep -o '\bt[0-9]\+\b' out | sort -u | wc -l)" 1010
}

test_rates_of_one_day_in_two_tables() {
    make_farm
    compile x86-64 "$FARM_SOURCE/tests/races/double_fetch.c" -o race
    expect 1 farm hunt -- ./race
    ./test.sh >failed.log || true
    expect 0 farm import --arch x86-64 --json failed.log
    local id
    id=$(field '.clusters[0].id')
    serve 0
    answers 200 /rates
    contains out 'Runs with stalls'
    contains out 'Plain runs'
    lacks out 'class="pager"'
    answers 200 '/rates?test=failed*'
    contains out 'Runs on '
    answers 200 "/api/clusters/$id"
    answers 200 "/runs/$(field .example.run)"
    contains out '<dd>imported</dd>'
}

test_pages_and_their_json() {
    served_farm
    answers 400 '/api/clusters?trend=up'
    answers 400 '/api/clusters?news=old'
    answers 200 /api/clusters
    equal "$(jq -S . out)" "$(farm clusters --json | jq -S .)"
    local name
    name=$(jq -rn --arg name "=1+1 $MARKUP" '$name | @uri')
    for page in "${PAGES[@]}" /clusters/1 "$run" "/test?name=$name" "/clusters?q=$name" '/rates?by=cell'; do
        authorized 200 "$page"
        lacks out '<img src=x'
        lacks out 'vm <b>'
        lacks out $'\033'
        authorized 200 "/api$page"
        holds 'type | IN("object", "array")'
    done
    answers 200 '/api/clusters?q=HEAP_check'
    holds 'length == 1 and (.[0].days | add) == .[0].count'
    answers 200 '/api/clusters?state=fixed'
    holds '. == []'
    answers 200 /rates.csv
    contains out "\"'=1+1 <img"
    answers 200 /metrics
    contains out 'farm_clusters{state="open"} 1'
    for page in /clusters/9 /runs/999 /test /nowhere /clusters/1x "$run/files/9" /builds/1/log; do
        authorized 404 "$page"
    done
    answers 400 '/api/rates?by=tset'
    holds '.error | contains("did you mean")'
}

test_logs_and_edits_need_the_token() {
    served_farm
    for page in "$run" "/api$run" /clusters/1 /api/clusters/1; do
        answers 200 "$page"
        lacks out hunter2
    done
    answers 401 "$run/files/1"
    answers 401 "$run/files/1" -H 'Authorization: Bearer wrong'
    answers 401 '/?token=wrong'
    answers 401 /clusters/1 -d state=known
    authorized 200 "$run/files/1"
    contains out hunter2
    contains headers 'Content-Type: text/plain'
    authorized 200 "/api$run"
    holds '.failures[0].line == 602 and (.log | .lines[602 - .first_line] | contains("Assertion"))'

    answers 303 "/clusters?q=a&token=$token" -c cookies
    contains headers $'Location: /clusters?q=a\r'
    lacks cookies "$token"
    answers 200 "$run/files/1" -b cookies
    answers 303 "//example.invalid/?token=$token" --path-as-is
    contains headers 'Location: /example.invalid/'
    for path in /../token /%2e%2e/token "$run/files/../../../token" /.farm/token; do
        authorized 404 "$path" --path-as-is
    done
}

test_other_pages_are_refused() {
    served_farm
    answers 303 "/?token=$token" -c cookies
    for host in example.invalid 127.0.0.1.example.invalid localhost.example.invalid:80 x@localhost; do
        authorized 403 /api/clusters -H "Host: $host"
    done
    answers 200 /api/clusters -H 'Host: localhost:9000'
    for origin in http://example.invalid null http://127.0.0.1:1; do
        answers 403 /api/clusters -H "Origin: $origin"
        answers 403 /clusters/1 -b cookies -d state=known -H "Origin: $origin"
    done
    answers 403 /clusters/1 -b cookies -d state=known
    answers 403 /api/clusters -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: script'
    answers 200 /clusters -H 'Sec-Fetch-Site: cross-site' -H 'Sec-Fetch-Dest: document'
    contains headers "frame-ancestors 'none'"
    equal "$(farm clusters --json | jq -r '.[0].state')" open
    answers 303 /clusters/1 -b cookies -d state=known -H "Origin: $url"
    equal "$(farm clusters --json | jq -r '.[0].state')" known
}

test_edits() {
    served_farm
    echo card_check >bug
    expect 1 farm run --runs 4 --no-chaos
    authorized 200 /api/clusters/1 -d title=Renamed -d 'ticket=javascript:alert(1)'
    holds '.title == "Renamed"'
    authorized 200 /clusters/1
    lacks out 'href="javascript'
    authorized 200 /api/clusters/2 -d into=1
    holds '.id == "1" and (.signatures | length) == 2 and .count == (.rates.cells | map(.failed) | add)'
    authorized 200 /api/clusters/1 -d "undo=$(field '.edits[0].id')"
    holds '(.signatures | length) == 1 and .count == (.rates.cells | map(.failed) | add)'
    authorized 400 /api/clusters/1 -d state=lost
    authorized 400 /api/clusters/1 -d colour=red
    authorized 405 /api/clusters -d state=known
    head -c 2000000 /dev/zero >large
    authorized 413 /api/clusters/1 --data-binary @large
}

test_beyond_loopback_everything_needs_the_token() {
    serve 0.0.0.0:0
    url=https://127.0.0.1:${url##*:}
    for page in / /api/clusters /metrics /nowhere; do
        answers 401 "$page" --cacert .farm/tls.crt
    done
    authorized 200 /api/clusters --cacert .farm/tls.crt
    answers 303 "/?token=$token" --cacert .farm/tls.crt
    contains headers Secure
    url=${url/https/http}
    answers 401 /api/clusters
    expect 2 farm serve --listen 0 --tls-cert .farm/tls.crt --tls-key .farm/token
    contains err 'matching pair'
}

# In a network of its own, where a second address stands for another machine.
connect_from_another_address() {
    ip link set lo up
    ip address add 192.0.2.1/32 dev lo
    ip address add 192.0.2.2/32 dev lo
    serve 192.0.2.1:0
    authorized 200 /api/clusters --interface 192.0.2.2 --cacert .farm/tls.crt
    url=${url/https/http}
    authorized 200 /api/clusters
    authorized 401 /api/clusters --interface 192.0.2.2
    contains out 'use https://'
    answers 303 / --interface 192.0.2.2 -H 'Accept: text/html'
}

test_other_machines_must_use_tls() {
    in_namespace connect_from_another_address --map-root-user --net
}

test_a_run_serves_the_same_pages() {
    make_farm
    background "$FARM" run --no-chaos -j 1 --listen 0 >/dev/null 2>run.log
    eventually grep -q http://127 run.log
    url=$(grep -om1 'http://127[0-9.:]*' run.log)
    lacks run.log "$(cat .farm/token)"
    answers 200 /api/overview
    holds '.activity | length == 1'
}

run_cases
