#!/usr/bin/env bash
# Processor time and memory to scan large logs, against grep looking for a dozen of the same
# literals. Each log ends in a failure, which must be found. MEGABYTES sets their size.
# shellcheck source=../tests/support/lib.sh
source "$(dirname "$0")/../tests/support/lib.sh"

megabytes=${MEGABYTES:-256}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
printf '%s\n' 'Assertion' 'Assert failure' 'ASSERTION FAILED' 'Sanitizer: ' 'runtime error: ' \
    'Fatal error' 'panic: ' 'panicked at' 'Unhandled exception' 'Exception in thread' \
    'received signal' 'Segmentation fault' >literals

# measure NAME TEXT: the log is TEXT over and over.
measure() {
    local ours theirs memory
    for _ in $(seq $((1000000 / ${#2} + 1))); do printf %s "$2"; done >unit
    for _ in $(seq "$megabytes"); do cat unit; done >log
    echo "vm: gc.c:1: sweep: Assertion \`live' failed." >>log
    command time -o times -f '%U %S %M' "$FARM" triage --json log >out
    holds '.[0].cluster != null'
    read -r ours memory < <(awk '{ print $1 + $2, $3 }' times)
    LC_ALL=C command time -o times -f '%U %S' grep -acFf literals log >count
    theirs=$(awk '{ print $1 + $2 }' times)
    awk -v name="$1" -v size="$(stat -c %s log)" -v ours="$ours" -v theirs="$theirs" -v kb="$memory" \
        'BEGIN { printf "%-22s %6.0f MB/s %6.2fx %6.1f MB\n", name, size / 1e6 / ours, ours / theirs, kb / 1024 }'
}

chatter=$(grep -ahE 'PASS: |objects live|operations|pause' "$FARM_SOURCE"/tests/logs/[a-j]*/*.log |
    LC_ALL=C tr -d '\033')$'\n'
printf '%-22s %11s %7s %9s\n' log speed 'of grep' memory
measure 'harness lines' "$chatter"
measure 'in colour' "${chatter//$'\n'/$'\e[0m\r\n\e[32m'}"
measure 'after a failure' "vm: a.c:1: mark: Assertion \`gray' failed."$'\n'"$chatter$chatter$chatter"
measure 'frightening words' "$(cat "$FARM_SOURCE"/tests/logs/none/*.log)"$'\n'
frames=$(for depth in {0..29}; do echo "#$depth  0x00007f5ca0591f4f in mark_$depth (obj=0x5500) at src/gc/mark.c:$depth"; done)
measure 'threads of frames' $'Thread 2 (Thread 0x7f (LWP 3)):\n'"$frames"$'\n'
measure 'backtrace_symbols' "$(for depth in {1..30}; do echo "./vm(_ZN2vm4Pool7resolveEm+0x$depth)[0x5500000e$depth]"; done)"$'\n'
frames=$(for depth in {1..30}; do printf '\tat org.example.Client%s.fetch(Client.java:%s)\n' "$depth" "$depth"; done)
measure 'logged exceptions' $'java.io.IOException: reset\n'"$frames"$'\n'
measure 'one line' "${chatter//[$'\r\n']/ }"
