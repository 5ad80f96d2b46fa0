#!/usr/bin/env bash
# The dashboard and the report's folder, in headless Chromium.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/served.sh
. "$(dirname "$0")/../support/served.sh"
# shellcheck source=../support/browser.sh
. "$(dirname "$0")/../support/browser.sh"

background_red='getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]'
is_dark() { page_holds "$background_red < 64"; }
is_light() { page_holds "$background_red > 192"; }

pages_fit_a_phone() {
    screen 360 740 light
    for page in / /clusters /clusters/1 /rates /test?name=steady /report /builds /workers; do
        answers 200 "$page"
        visit "$url$page"
        page_holds 'document.documentElement.scrollWidth <= innerWidth' || fail "$page is too wide"
        page_holds '!document.querySelector("main img")' || fail "$page ran a test's text"
    done
}

themes_follow_the_system_and_the_button() {
    is_light || fail 'not light'
    screen 1280 800 dark
    is_dark || fail 'not dark'
    evaluate 'document.getElementById("theme").click()' >/dev/null
    visit "$url/clusters"
    is_light || fail 'the choice was forgotten'
}

triage_by_keyboard() {
    press $'/heap_check\n'
    eventually page_holds 'location.search.includes("q=heap_check") && document.readyState == "complete"'
    evaluate 'document.querySelector("form button").focus()' >/dev/null
    press $'\t\n'
    eventually shows 'Edits need the token'
    shows "$MARKUP" || fail 'the assert is not shown as it was written'
    evaluate 'document.querySelector("[name=token]").focus()' >/dev/null
    press "$token"$'\n'
    eventually shows 'Mark known'
    evaluate 'document.querySelector("[value=known]").focus()' >/dev/null
    press $'\n'
    eventually page_holds 'document.querySelector(".heading .badge.known")'
}

log_opens_at_the_failure() {
    evaluate 'document.querySelector("a[href$=failure]").click()' >/dev/null
    eventually page_holds '(line => line.innerText.includes("Assertion") && (box => line.contains(
        document.elementFromPoint(box.x + 9, box.y + 5)))(line.getBoundingClientRect()))(failure)'
}

overview_is_live() {
    visit "$url/"
    echo card_check >bug
    expect 1 farm run --runs 4 --no-chaos --report report
    eventually shows card_check
}

report_needs_no_server() {
    local folder=$PWD snap=~/snap/chromium/common
    if [ -d "$snap" ]; then # Ubuntu's Chromium cannot see /tmp.
        folder=$snap
        rm -rf "$snap/report"
        cp -r report "$snap"
    fi
    visit "file://$folder/report/index.html"
    evaluate 'document.querySelector(".news a[href]").click()' >/dev/null
    eventually page_holds 'document.querySelector("h1").innerText.includes("card_check")'
    page_holds 'getComputedStyle(document.querySelector("main")).display == "grid"' || fail 'no style'
}

test_triage_in_a_browser() {
    make_farm
    expect 1 farm run --runs 4 --no-chaos
    serve 0
    browser_start
    pages_fit_a_phone
    themes_follow_the_system_and_the_button
    triage_by_keyboard
    log_opens_at_the_failure
    overview_is_live
    report_needs_no_server
    equal "$(webdriver /se/log '{"type": "browser"}')" '[]'
}

run_cases
