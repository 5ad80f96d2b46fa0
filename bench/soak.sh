#!/usr/bin/env bash
# Runs a farm for SOAK_SECONDS (default 120), with a new commit every half minute and a small quota, and
# samples what it holds. Every column but the first two should stay flat.
source "$(dirname "$0")/../tests/support/lib.sh"
source "$(dirname "$0")/../tests/support/toy.sh"

seconds=${SOAK_SECONDS:-120}
folder=$(mktemp -d)
trap 'end_jobs; rm -rf "$folder"' EXIT
cd "$folder"

bugs='assert(seed % 50); if (seed % 70 == 1) *(volatile int *)8 = 1; if (seed % 400 == 2) pause();'$toy_late_race
toy_commit first "$bugs"
toy_farm '["arm32", "x86-32", "x86-64", "aarch64"]' '["normal", "tiny-heap"]'
printf '[storage]\nquota = "40M"\n' >>farm.toml
start_farm run -j "${JOBS:-2}" --listen 127.0.0.1:0

# Of the farm and all its processes, with shared pages counted once.
whole_memory() {
    local pid
    for pid in "$farm_pid" $(descendants "$farm_pid"); do cat "/proc/$pid/smaps_rollup" 2>/dev/null || true; done |
        awk '/^Pss:/ { sum += $2 } END { print int(sum / 1024) }'
}

row() { printf '%8s %9s %8s %6s %8s %10s %7s %8s %8s %9s %9s %9s\n' "$@"; }
row seconds runs rss-KiB files threads processes mounts scratch wal-KiB state-MiB snapshots whole-MiB
next=0
while ((SECONDS < seconds)); do
    sleep 30
    toy_commit "at $SECONDS" "$bugs /* $SECONDS */"
    ((SECONDS >= next)) || continue
    next=$((next + seconds / 12))
    expect 0 farm status --json
    row "$SECONDS" "$(field .runs)" \
        "$(awk '/VmRSS/ { print $2 }' "/proc/$farm_pid/status")" \
        "$(find "/proc/$farm_pid/fd" | wc -l)" "$(awk '/Threads/ { print $2 }' "/proc/$farm_pid/status")" \
        "$(descendants "$farm_pid" | wc -l)" "$(wc -l </proc/self/mountinfo)" \
        "$(find .farm/live 2>/dev/null | wc -l)" "$(du -k .farm/farm.db-wal | cut -f1)" \
        "$(du -sm .farm 2>/dev/null | cut -f1)" "$(snapshots | wc -l)" "$(whole_memory)"
done
stop_farm TERM 1
cat run.out
farm check
