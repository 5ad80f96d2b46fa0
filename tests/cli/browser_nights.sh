#!/usr/bin/env bash
# Nights, builds, races and live pages in headless Chromium, on a farm that really runs.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"
# shellcheck source=../support/browser.sh
. "$(dirname "$0")/../support/browser.sh"

# bugs WHEN WHEN: two asserts, whose text does not change with their rates.
bugs() { echo "int heap = !($1), stack = !($2); assert(heap); assert(stack);"; }

report() { farm report --json "$@" | jq -cS .; }
figure() { evaluate "[...document.querySelectorAll('.figure')].find(e => e.innerText.startsWith('$1')).querySelector('b').innerText"; }

a_report_never_changes() {
    local before
    before=$(report)
    echo "vm: gc.c:3: sweep: Assertion \`imported' failed." >other.log
    expect 0 farm import --arch arm32 other.log
    expect 1 farm hunt --engine native --no-chaos --runs 1 -- /bin/false
    expect 0 farm rename 1 Renamed
    equal "$(report)" "$before"
    visit "$url/report"
    equal "$(figure New)" 2
    expect '[01]' farm run --runs 1 --no-chaos
    equal "$(report --night 1)" "$before"
    visit "$url/report"
    click 'Night 1'
    equal "$(figure New)" 2
}

status_is() { [[ $(text_of '#offline:not([hidden])') == "$1"* ]]; }
page_says_idle() { ! shows running; }

a_killed_run_is_reported_whole() {
    toy_commit worse "$(bugs 'seed % 10' 0)"
    local before
    before=$(query 'SELECT count(*) FROM runs')
    start_farm run --no-chaos -j 1
    eventually is_true "SELECT count(*) > $before + 60 FROM runs"
    visit "$url/"
    must_show running
    evaluate 'getSelection().selectAllChildren(document.querySelector("h1"))' >/dev/null
    stop_farm KILL 137
    eventually status_is Paused
    # A link that has the focus, as after Ctrl-click, does not hold the page back.
    evaluate '(getSelection().removeAllRanges(), document.querySelector("main a").focus())' >/dev/null
    eventually page_says_idle

    visit "$url/report"
    must_show 'was killed'
    equal "$(figure Worse) $(figure Gone)" '1 1'
    expect 0 farm report
    contains out '0 new, 1 worse, 1 gone'
    contains out 'was killed'
}

figures_list_what_they_count() {
    expect 0 farm mark 2 fixed
    toy_commit back "$(bugs 'seed % 2 == 0' 'seed % 2')"
    expect 0 farm mark 1 fixed
    expect 1 farm run --runs 30 --no-chaos
    visit "$url/"
    equal "$(figure Worse)" 2
    click Worse
    equal "$(count_of 'tbody tr')" 2
}

branch_is_broken() {
    visit "$url/"
    answers 200 /metrics
    contains out "farm_broken_builds $1"
    equal "$(count_of '.warning a[href="/builds"]')" "$1"
}

the_warning_follows_the_branch() {
    toy_commit broken 'does not compile'
    expect '[13]' farm run --runs 1 --no-chaos
    branch_is_broken 1
    git -C vm reset -q --hard HEAD~
    branch_is_broken 0
    expect '[01]' farm run --runs 1 --no-chaos
    branch_is_broken 0

    toy_commit 'made by hand'
    touch outage
    expect 3 farm builds make
    branch_is_broken 1
    rm outage
    expect 0 farm builds retry
    expect 0 farm builds make
    branch_is_broken 0
    visit "$url/builds"
    must_show 'made by hand' 'tbody tr'
    fits_a_phone
}

# marks_the_assert NAME SCRIPT: the script's output is too long to keep whole.
marks_the_assert() {
    expect 1 farm hunt --json --engine native --no-chaos --runs 1 -- /bin/sh -c \
        "fail() { echo \"vm: heap.c:12: $1: Assertion \\\`$1' failed.\"; }; $2; exit 134"
    visit "$url/clusters/$(field '.clusters[0].id')"
    click 'The log, at the failure'
    must_show "Assertion \`$1" '.log .marked'
}

long_logs_open_at_the_failure() {
    marks_the_assert at_the_end 'seq 900000; fail; seq 50'
    marks_the_assert in_the_middle 'seq 500000; fail; seq 900000'
}

# Shrinking makes many failures, which are not in a cluster's count.
counts_leave_out_shrinking() {
    authorized 200 "/api/clusters/$1"
    holds '(.signatures | map(.count) | add) == .count and .run_count > .count and .runs[0].purpose == "search"'
}

the_race_is_drawn() {
    compile x86-64 -o race "$FARM_SOURCE/tests/races/double_fetch.c"
    expect 1 farm hunt --json -- ./race
    local id steps='if (profiler).*profiler = 0;.*profiler->samples.*SIGSEGV'
    id=$(field '.clusters[0].id')
    visit "$url/clusters/$id"
    grep -q "$steps" <<<"$(text_of .race | tr '\n' ' ')" || fail "not the race: $(text_of main)"
    # The write is in another lane than the two reads.
    page_holds '(lane => lane("if (profiler)") == lane("SIGSEGV") && lane("profiler = 0") != lane("SIGSEGV"))(
        text => [...document.querySelectorAll(".race td")].find(cell => cell.innerText.includes(text)).cellIndex)' ||
        fail 'the lanes are wrong'
    must_show 'hold thread' .recipe
    counts_leave_out_shrinking "$id"
    fits_a_phone
    expect 0 farm export "$id" -o race.tar.gz
    { farm show "$id" && cat race.md; } >both
    equal "$(sed -n '/The race/,/fails at/p' both | tr '\n' ' ' | sed 's/The race/\n/g' | grep -c "$steps")" 2

    expect 0 farm merge 1 "$id"
    visit "$url/clusters/1"
    must_show 'profiler = 0' .card:has\(.suspect\)
    expect 0 farm undo
}

a_lost_server_is_plain() {
    visit "$url/"
    screen 360 400 light
    evaluate 'scrollTo(0, 1e6)' >/dev/null
    kill "$server"
    eventually status_is 'Not connected'
    page_holds '(box => box.top >= 0 && box.bottom <= innerHeight)(offline.getBoundingClientRect())' ||
        fail 'the warning is out of sight'
}

test_nights() {
    toy_commit one "$(bugs 'seed % 10 == 0' 'seed % 2')"
    toy_farm '["x86-64"]'
    sed -i "s|^command = \"|&test ! -e $PWD/outage \&\& |" farm.toml
    printf '[defaults]\nengine = "native"\nimage = "/"\n[bisect]\nauto = false\n' >>farm.toml
    expect 1 farm run --runs 100 --no-chaos
    serve 0
    server=$!
    browser_start
    visit "$url/?token=$token"
    steps a_report_never_changes a_killed_run_is_reported_whole figures_list_what_they_count \
        the_warning_follows_the_branch long_logs_open_at_the_failure the_race_is_drawn \
        a_lost_server_is_plain
}

# The reader crashes while the writer is still held, so the write that would have saved it is not made.
test_a_race_ends_at_its_failure() {
    compile x86-64 -o race "$FARM_SOURCE/tests/races/publish_before_init.c"
    expect 1 farm hunt -- ./race
    expect 0 farm show --json 1
    holds '.race.steps | .[-1].action == "fails" and .[-2].lane == .[-1].lane and
        (map(select(.function == "load_class")) | last.action) == "held"'
}

test_nights_of_format_1_keep_their_reports() {
    mkdir .farm
    sqlite3 .farm/farm.db <"$FARM_SOURCE/tests/stores/format-1.sql"
    echo "vm: gc.c:3: sweep: Assertion \`imported' failed." >other.log
    expect 0 farm import --arch arm32 other.log
    expect 0 farm report --json
    holds '.night == "1" and .state == "finished" and .runs == 2 and ([.new[].title] | any(contains("sweep")) | not)'
    expect 0 farm report --list --json
    holds 'length == 1 and .[0].runs == 2'
}

run_cases
