#!/usr/bin/env bash
# Runs per second of one `farm run -j 2` of a short program that passes: while the store's write lock
# is free, while another process holds it throughout, and while two others take turns to hold it for
# a second each. The three alternate, so that they meet the same load. Each run is counted in the
# period in which it finished.
#   bench/store-lock.sh    ROUNDS=3 and PERIOD=4 (seconds) set the length
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/toy.sh
. "$(dirname "$0")/../tests/support/toy.sh"

scratch=$(mktemp -d)
trap '[ -z "${lock:-}" ] || flock -u "$lock"; end_jobs; rm -rf "$scratch"' EXIT
cd "$scratch"
seconds=${PERIOD:-4}

# period KIND: waits for one period, and notes its start and end in microseconds.
period() {
    local start=${EPOCHREALTIME/[.,]/}
    sleep "$seconds"
    echo "$start ${EPOCHREALTIME/[.,]/}" >>"$1.periods"
}

# rate KIND: runs per second in those periods.
rate() {
    local start end
    while read -r start end; do
        echo "$(query "SELECT count(*) FROM runs WHERE finished BETWEEN $start AND $end") $((end - start))"
    done <"$1.periods" | awk '{runs += $1; time += $2} END {print runs * 1e6 / time}'
}

# Holds the lock for a second at a time, until ./writing is removed.
write_repeatedly() {
    while [ -e writing ]; do flock .farm/farm.db.lock sleep 1; done
}

toy_commit one
toy_farm '["aarch64"]'
start_farm run -j 2 --no-chaos
eventually is_true 'SELECT sum(passed) > 100 FROM totals'
exec {lock}<.farm/farm.db.lock
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
    period free
    flock "$lock"
    period held
    flock -u "$lock"

    touch writing
    write_repeatedly &
    first=$!
    write_repeatedly &
    period contended
    rm writing
    wait "$first" "$!"
done
stop_farm INT 0

free=$(rate free)
for kind in free held contended; do
    echo "$kind $(rate "$kind") $free" | awk '{printf "%-10s %7.1f runs/s %6.2fx\n", $1, $2, $2 / $3}'
done
