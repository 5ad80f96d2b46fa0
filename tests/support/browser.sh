# shellcheck shell=bash
# Drives headless Chromium through ChromeDriver. Sourced after lib.sh.

# webdriver PATH JSON: posts a command, and prints its value. An error is only a status, so that
# `eventually` can try again while a page loads.
webdriver() {
    curl -sS --noproxy '*' --max-time 120 --fail-with-body -H 'Content-Type: application/json' \
        -d "$2" "$browser$1" >webdriver.json || {
        echo "$1: $(cat webdriver.json)" >&2
        return 1
    }
    jq -rc .value webdriver.json
}

browser_start() {
    local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --disable-dev-shm-usage
        --hide-scrollbars --no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'
        "--user-data-dir=$PWD/profile")
    [ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
    chromedriver --port=0 >driver.log 2>&1 &
    eventually grep -q 'successfully on port' driver.log
    browser=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' driver.log)/session
    browser+=/$(webdriver '' "$(printf '%s\n' "${flags[@]}" | jq -Rs \
        '{capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "SEVERE"},
          "goog:chromeOptions": {args: split("\n")[:-1]}}}}')" | jq -r .sessionId)
    trap 'browser_stop; end_jobs' EXIT
}

browser_stop() { curl -s --noproxy '*' --max-time 60 -X DELETE "$browser" >/dev/null || true; }
visit() { webdriver /url "{\"url\": $(as_json "$1")}" >/dev/null; }

# evaluate EXPRESSION: prints its value in the page.
evaluate() { webdriver /execute/sync "{\"script\": $(as_json "return $1"), \"args\": []}"; }
page_holds() { [ "$(evaluate "Boolean($1)")" = true ]; }

# screen WIDTH HEIGHT light|dark
screen() {
    webdriver /goog/cdp/execute "{\"cmd\": \"Emulation.setDeviceMetricsOverride\", \"params\":
        {\"width\": $1, \"height\": $2, \"deviceScaleFactor\": 1, \"mobile\": false}}" >/dev/null
    webdriver /goog/cdp/execute "{\"cmd\": \"Emulation.setEmulatedMedia\", \"params\":
        {\"features\": [{\"name\": \"prefers-color-scheme\", \"value\": \"$3\"}]}}" >/dev/null
}

# press KEYS: types them where the focus is. A newline is Enter.
press() {
    webdriver /actions "$(jq -n --arg keys "$1" '{actions: [{type: "key", id: "keys", actions: [$keys |
        split("")[] | {"\n": "\ue007", "\t": "\ue004"}[.] // . | {type: ("keyDown", "keyUp"), value: .}]}]}')" >/dev/null
}

screenshot() { curl -sS --noproxy '*' --fail "$browser/screenshot" | jq -r .value | base64 -d >"$1"; }

# as_json TEXT: as a string for JSON or JavaScript. Starting jq for each would double a test's time.
as_json() {
    local text=${1//\\/\\\\}
    text=${text//\"/\\\"}
    echo "\"${text//$'\n'/\\n}\""
}

shows() { page_holds "document.body.innerText.includes($(as_json "$1"))"; }
text_of() { evaluate "document.querySelector($(as_json "$1"))?.innerText ?? ''"; }
count_of() { evaluate "document.querySelectorAll($(as_json "$1")).length"; }
value_of() { evaluate "document.querySelector('[name=$1]').value"; }

# Each is an assertion about the text of the page, or of the first element that SELECTOR finds.
must_show() { [[ $(text_of "${2:-body}") == *"$1"* ]] || fail "${2:-the page} lacks '$1': $(text_of "${2:-main}")"; }
must_not_show() { ! shows "$1" || fail "the page shows '$1'"; }

# fill NAME VALUE: sets a field of the page's form.
fill() { evaluate "document.querySelector('[name=$1]').value = $(as_json "$2")" >/dev/null; }

# click TEXT [SELECTOR]: follows the first link or button that starts with TEXT, and waits for the
# next page.
click() {
    page_holds "(window.left = true, (found => found && !found.click())([...document.querySelectorAll(
        $(as_json "${2:-main} :is(a, button)"))].find(e => e.innerText.startsWith($(as_json "$1")))))" ||
        fail "there is no '$1' to click"
    eventually page_holds '!window.left && document.readyState == "complete"'
}

fits_a_phone() {
    screen 360 740 light
    page_holds '[document.documentElement, ...document.querySelectorAll(".scroll, .card")].every(
        box => box.scrollWidth <= box.clientWidth + 1)' || fail "$(evaluate location.href) is too wide"
    screen 1280 800 light
}

# steps FUNCTION...: parts of one case, which share its browser and its store. STEP=name runs one.
steps() {
    local step
    for step in "$@"; do [[ $step != ${STEP:-}* ]] || "$step"; done
}
