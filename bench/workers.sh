#!/usr/bin/env bash
# A controller on one core, against simulated workers on loopback: its results for each second, and
# whether any is lost or counted twice under faults.
source "$(dirname "$0")/../tests/support/lib.sh"
source "$(dirname "$0")/../tests/support/toy.sh"

simulator=$(dirname "$FARM")/bench/workers
folder=$(mktemp -d)
trap 'end_jobs; rm -rf "$folder"' EXIT
cd "$folder"

toy_commit one
toy_farm '["arm32", "x86-32", "x86-64", "aarch64"]' '["normal", "tiny-heap"]'
for ((i = 0; i < 25; i++)); do
    printf '[[test]]\nname = "t%d"\ncommand = ["{build}/vm", "%d"]\n' "$i" "$i"
done >>farm.toml
farm run --runs 208 --no-chaos >/dev/null 2>&1

start_controller() {
    rm -f run.err
    taskset -c 0 "$FARM" run -j 0 --no-chaos --listen "${address:-127.0.0.1:0}" >run.out 2>run.err &
    farm_pid=$!
    eventually grep -q 'Listening at' run.err
    url=$(sed -n 's/Listening at //p' run.err)
    address=127.0.0.1:${url##*:}
}

# Each simulated result has a unique number in place of its CPU time. Every number that the controller
# acknowledged must be stored, and only once.
audit() {
    query 'SELECT cpu FROM runs WHERE worker_id != 1' | sort >stored
    local lost twice
    lost=$(sort acknowledged | comm -23 - stored | wc -l)
    twice=$(uniq -d stored | wc -l)
    echo "  $(wc -l <acknowledged) acknowledged, $lost lost, $twice counted twice"
    [ -s acknowledged ] || fail 'no result was acknowledged'
    equal "$lost $twice" '0 0'
    sqlite3 .farm/farm.db 'DELETE FROM runs WHERE worker_id != 1'
}

start_controller
started=$EPOCHREALTIME
"$simulator" "$url" "$(cat .farm/token)" 200 8 0 >acknowledged
awk -v results="$(wc -l <acknowledged)" -v from="$started" -v to="$EPOCHREALTIME" \
    -v hertz="$(getconf CLK_TCK)" '{ printf "200 workers of 50 slots: %d results a second, %d for each" \
    " second of the controller'\''s CPU\n", results / (to - from), results * hertz / ($14 + $15) }' "/proc/$farm_pid/stat"
grep VmHWM "/proc/$farm_pid/status"
stop_farm TERM 0
audit

start_controller
"$simulator" "$url" "$(cat .farm/token)" 8 25 90 >acknowledged &
simulator_pid=$!
for ((kills = 0; kills < 10; kills++)); do
    sleep "1.$((RANDOM % 10))"
    stop_farm KILL 137 2>/dev/null
    start_controller
done
wait "$simulator_pid"
stop_farm TERM 0
echo "90 lost answers, late results and dead workers, and 10 killed controllers:"
audit
farm check
