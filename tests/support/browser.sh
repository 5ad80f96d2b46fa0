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
    browser+=/$(webdriver '' "$(printf '%s\n' "${flags[@]}" | jq -Rs --arg binary "$(command -v chromium)" \
        '{capabilities: {alwaysMatch: {"goog:loggingPrefs": {browser: "SEVERE"},
          "goog:chromeOptions": {binary: $binary, args: split("\n")[:-1]}}}}')" | jq -r .sessionId)
    trap 'browser_stop; end_jobs' EXIT
}

browser_stop() { curl -s --noproxy '*' --max-time 60 -X DELETE "$browser" >/dev/null || true; }
visit() { webdriver /url "$(jq -n --arg url "$1" '{$url}')" >/dev/null; }

# evaluate EXPRESSION: prints its value in the page.
evaluate() { webdriver /execute/sync "$(jq -n --arg script "return $1" '{$script, args: []}')"; }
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
