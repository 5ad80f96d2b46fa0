#!/usr/bin/env bash
# Lists, rates, logs and edits in headless Chromium, on a store of imported results.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"
# shellcheck source=../support/browser.sh
. "$(dirname "$0")/../support/browser.sh"

LONG=a-config-whose-name-goes-on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on

assert_in() { printf "vm: heap.c:12: %s: Assertion \`%s' failed.\n" "$1" "${2:-$1 != NULL}"; }
days_ago() { date -u -d "$1 days ago" +%F; }

# record TEST FAILED PASSED FUNCTION [IMPORT-OPTION...]: on arm32, unless an option says otherwise.
record() {
    local folder i
    folder=$(mktemp -d -p .)
    for ((i = 0; i < $2; i++)); do { echo "$folder $i" && assert_in "$4"; } >"$folder/f$i.log"; done
    for ((i = 0; i < $3; i++)); do echo "$folder $i" >"$folder/p$i.log"; done
    expect 0 farm import --passed --test "$1" --arch arm32 "${@:5}" "$folder"
}

cluster_of() { farm clusters --json | jq -r --arg name "$1" 'first(.[] | select(.title | contains($name))).id'; }
open_cluster() { visit "$url/clusters/$(cluster_of "$1")"; }
stored() { farm show "$1" --json | jq -r "$2"; }
rows() { count_of 'main tbody tr'; }

make_store() {
    record flakiest 9 1 sweep_cards
    record busy 20 380 mark_roots
    record unlucky 1 0 mark_roots
    # It rises on arm32, while a flood of passes elsewhere makes its total fall.
    record rising 4 46 patch_stub --time "$(days_ago 7)"
    record rising 20 10 patch_stub
    record rising 30 0 spill_slot --arch aarch64 --time "$(days_ago 7)"
    record rising 0 200 none --arch aarch64
}

rates_rank_by_rate() {
    visit "$url/rates"
    must_show flakiest 'tbody tr'
    must_show "Runs from $(days_ago 7) to $(days_ago 0)"
    equal "$(count_of 'tbody .spark')" "$(rows)"
    expect 0 farm rates --csv
    equal "$(cut -d, -f1 out | xargs)" 'test flakiest unlucky rising busy'
    fill sort failed
    click Show
    must_show rising 'tbody tr'
    visit "$url/rates?limit=3"
    click Next
    must_show busy 'tbody'
    must_show '4–4 of 4'
}

links_keep_their_filters() {
    visit "$url/rates?arch=arm32&test=rising"
    click rising
    must_not_show spill_slot
    equal "$(evaluate '[...document.querySelectorAll(".chart circle")].map(dot => dot.textContent.match(/(\S+%)/)[1])')" '["8.0%","67%"]'
    webdriver /back '{}' >/dev/null
    must_show 'rose from 8.0% to 67%' 'tbody tr'
    expect 0 farm rates --arch aarch64
    contains out 'fell from 100% to 0%'
}

a_week_is_the_same_everywhere() {
    visit "$url/rates?test=rising&arch=arm32"
    evaluate 'document.querySelector("[name=since]").selectedIndex = 2' >/dev/null
    click Show
    must_show $'20\t30\t' 'tbody tr'
    visit "$url/"
    must_show "The 7 days from $(days_ago 6)"
}

figures_are_of_the_test_and_the_architecture() {
    visit "$url/test?name=unlucky"
    equal "$(text_of 'tbody .n')" 1
    must_not_show native
    record unlucky 1 0 sweep_cards --arch x86-32
    visit "$url/clusters"
    fill test flakiest
    fill arch x86-32
    click Show
    equal "$(rows)" 0
    webdriver /back '{}' >/dev/null
    equal "$(value_of test) $(value_of arch) $(rows)" '  4'
}

imported_runs_claim_nothing() {
    open_cluster mark_roots
    must_show heap.c:12 .message
    click 'The log, at the failure'
    must_show imported dl
    for claim in native Seed Took 'from imported'; do must_not_show "$claim"; done
}

nothing_is_cut_in_silence() {
    local i
    for i in {01..13}; do record wide 0 1 none --config "config-$i"; done
    record wide 1 0 pin_frame --config "z-$LONG" --arch x86-64
    record wide 0 1 none --config "z-$LONG-too" --arch x86-32
    visit "$url/"
    equal "$(count_of '.heat tbody tr')" 16
    fits_a_phone
    mkdir many
    for i in {a..f}{a..j}; do assert_in "f_$i" >"many/$i.log"; done
    expect 0 farm import --test many --arch arm32 many
    visit "$url/test?name=many"
    must_show '1–50 of 60'
    click Next
    must_show '51–60 of 60'
    open_cluster spill_slot
    must_show 'The first 8 of 30'
    visit "$(evaluate "document.querySelector('.rest a[href^=\"/runs\"]').href")"
    equal "$(rows)" 30
}

# marks FILE TEXT: imports it, and checks the line that its run's page marks.
marks() {
    expect 0 farm import --arch arm32 --json "$1"
    visit "$url/clusters/$(field '.clusters[0].id')"
    click 'The log, at the failure'
    must_show "$2" .log\ .marked
    fits_a_phone
}

logs_open_at_the_failure() {
    { printf '.%.0s' {1..2500} && assert_in after_dots | tr -d '\n' && printf '.%.0s' {1..2500}; } >dots.log
    marks dots.log 'after_dots != NULL'
    must_show 'left out'
    { printf 'Grüße \033[31mrot\033[0m\n' && assert_in in_utf16; } | iconv -f UTF-8 -t UTF-16 >wide.log
    marks wide.log 'in_utf16 != NULL'
    must_show 'Grüße rot'
    click 'The whole log'
    must_show 'Grüße rot'
    printf '%s\n' '<?xml version="1.0"?>' '<testsuite tests="2">' '<testcase classname="Other" name="frees"/>' \
        '<testcase classname="Heap" name="frees">' "<failure>$(assert_in in_junit)</failure>" '</testcase>' \
        '</testsuite>' >results.xml
    marks results.xml 'classname="Heap"'
}

files_have_names_and_may_be_missing() {
    assert_in lost_log >lost.log
    marks lost.log lost_log
    local run
    run=$(evaluate location.pathname)
    authorized 200 "$run/files/1"
    contains headers "filename=\"run-${run##*/}-lost.log\""
    rm "$(stored "$(cluster_of lost_log)" '.example.files[0].path')"
    visit "$url$run"
    must_show 'What ran'
    must_show missing
    authorized 404 "$run/files/1"
    lacks out "$PWD"
    visit "$url/clusters/9999"
    click 'To the clusters'
}

one_save_keeps_every_field() {
    local id note=$'::error:: first\n##[group] <b>"second"'
    id=$(cluster_of patch_stub)
    open_cluster patch_stub
    fill note "$note"
    fill ticket VM-7
    click 'Mark known'
    equal "$(stored "$id" '[.note, .ticket, .state] | join("|")')" "$note|VM-7|known"
    equal "$(value_of note)" "$note"
    fill title 'Ärger in the stub'
    click Save
    equal "$(stored "$id" '[.note, .title, (.edits | length)] | join("|")')" "$note|Ärger in the stub|4"
}

a_stale_page_overwrites_nothing() {
    local id
    id=$(cluster_of sweep_cards)
    open_cluster sweep_cards
    expect 0 farm note "$id" theirs
    fill note mine
    click Save
    equal "$(stored "$id" .note)" theirs
    equal "$(value_of note)" mine
    must_show theirs .triage
    click Save
    equal "$(stored "$id" .note)" mine
}

a_merge_hides_nothing() {
    record left 1 0 left_part
    record right 1 0 right_part
    local left right query
    left=$(cluster_of left_part)
    right=$(cluster_of right_part)
    expect 0 farm ticket "$left" VM-4711
    expect 0 farm note "$left" 'seen on Tuesdays'
    expect 0 farm rename "$left" 'Ölige Sache'
    expect 0 farm rename "$left" 'Newer name'
    expect 0 farm mark "$right" fixed
    visit "$url/clusters/$left"
    expect 0 farm merge "$right" "$left"
    fill note 'for the old one'
    click Save
    equal "$(stored "$right" '[.note, .state] | tojson')" '[null,"open"]'
    for text in 'has been merged' 'was fixed and is now open' VM-4711 'seen on Tuesdays'; do must_show "$text"; done
    for query in "%23$left" vm-4711 'SACHE+%C3%B6lige' 'name+newer' 'left_part+right'; do
        visit "$url/clusters?q=$query"
        equal "$(text_of 'tbody .id') $(rows)" "#$right 1"
    done
    expect 0 farm undo
    equal "$(stored "$left" .state) $(stored "$right" .state)" 'open fixed'
}

a_double_click_is_one_edit() {
    record twice 1 0 clicked_twice
    open_cluster clicked_twice
    fill into "$(cluster_of spill_slot)"
    for button in Save Undo; do
        # The browser drops the first answer, as here.
        equal "$(evaluate "(button => fetch(button.form.action, {method: 'POST',
            body: new URLSearchParams(new FormData(button.form, button))}).then(answer => answer.status))(
            [...document.querySelectorAll('button')].find(button => button.innerText == '$button'))")" 200
        click "$button"
        must_show spill_slot h1
        equal "$(count_of '[role=alert]')" 0
    done
    equal "$(farm edits --json | jq '.[0].undone')" true
}

every_page_fits_a_phone() {
    record "gc/$LONG" 1 1 "${LONG//-/_}" --config "$LONG" --worker "$LONG"
    local id
    id=$(cluster_of a_config_whose)
    expect 0 farm ticket "$id" "https://example.invalid/$LONG"
    for page in / /clusters "/clusters/$id" /rates /rates?by={cell,day,commit,worker,config} \
        "/test?name=gc/$LONG" "/runs?cluster=$id" /report /builds /workers /nowhere; do
        visit "$url$page"
        fits_a_phone
    done
}

a_wrong_token_is_named() {
    webdriver /goog/cdp/execute '{"cmd": "Network.clearBrowserCookies", "params": {}}' >/dev/null
    visit "$url/test?name=busy&token=wrong"
    must_show 'That token is wrong'
    fill token "$token"
    click 'Sign in'
    must_show busy h1
}

test_pages() {
    make_store
    serve 0
    browser_start
    visit "$url/?token=$token"
    steps rates_rank_by_rate links_keep_their_filters a_week_is_the_same_everywhere \
        figures_are_of_the_test_and_the_architecture imported_runs_claim_nothing \
        nothing_is_cut_in_silence logs_open_at_the_failure files_have_names_and_may_be_missing \
        one_save_keeps_every_field a_stale_page_overwrites_nothing a_merge_hides_nothing \
        a_double_click_is_one_edit every_page_fits_a_phone a_wrong_token_is_named
}

run_cases
