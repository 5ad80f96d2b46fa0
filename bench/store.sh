#!/usr/bin/env bash
# Times every page and query on a store of 10 million runs, 10,000 tests and 5,000 clusters, while
# another process records results as fast as it can. SCALE=10 makes all three ten times as many.
# STORE=FOLDER keeps the store there, for the next time.
set -euo pipefail
shopt -s inherit_errexit
scale=${SCALE:-1}
tries=10
maker=$FARM_HELPERS/bench/store
scratch=$(mktemp -d)
folder=${STORE:-$scratch/farm}
trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT

[ -e "$folder/.farm" ] || "$maker" "$folder" $((10000 * scale)) $((5000 * scale)) $((10000000 * scale))
cd "$folder"
query() { sqlite3 .farm/farm.db "$1"; }
# A farm that has been running has had its clusters reviewed.
"$FARM" report --since 1d --fail-on never >/dev/null
largest=$(query 'SELECT id FROM clusters ORDER BY count DESC LIMIT 1')
test=$(query 'SELECT test FROM rate_tests ORDER BY failed DESC LIMIT 1')
run=$(query 'SELECT max(run_id) FROM artifacts')
echo "$(query 'SELECT sum(passed + failed) FROM totals') runs in $(du -h .farm/farm.db | cut -f1)"

row() { printf '%-52s %8s %8s %8s\n' "$@"; }
median() { sort -n | awk '{ all[NR] = $1 } END { printf "%.0f", all[int((NR + 1) / 2)] * 1000 }'; }
ticks() { awk '{ print $14 + $15 }' "/proc/$server/stat"; }

time_command() {
    hyperfine -N --warmup 1 --runs 5 --export-json "$scratch/times" "'$FARM' $*" >/dev/null 2>&1
    # shellcheck disable=SC2046
    row "farm $*" $(jq -r '.results[0] | .median, .user + .system | . * 1000 | round' "$scratch/times") ''
}

time_page() {
    local before wall
    before=$(ticks)
    wall=$(for ((i = 0; i < tries; i++)); do
        curl -sf --noproxy '*' -H "Authorization: Bearer $(cat .farm/token)" -o "$scratch/page" \
            -w '%{time_total}\n' "$url$1"
    done | median)
    row "$1" "$wall" $((($(ticks) - before) * 1000 / $(getconf CLK_TCK) / tries)) \
        $(($(wc -c <"$scratch/page") / 1000))
}

row '' 'wall ms' 'CPU ms' kB
time_command report
"$FARM" serve --listen 0 >"$scratch/link" 2>/dev/null &
server=$!
until [ -s "$scratch/link" ]; do sleep 0.1; done
url=$(sed 's|/?.*||' "$scratch/link")
"$maker" . 3600 &
writer=$!

for page in / /clusters '/clusters?q=barrier&sort=title' /api/clusters /clusters/1 "/clusters/$largest" \
    /rates '/rates?arch=arm32' '/rates?by=cell' '/rates?since=7d' '/rates?by=cell&since=30d' '/clusters?test=gc/*' '/rates?by=commit&arch=arm32' '/rates?arch=arm32&config=normal&since=7d' \
    "/test?name=$test" "/runs/$run" "/runs?cluster=$largest" "/clusters?test=$test" /report /builds /workers /metrics; do
    time_page "$page"
done
for options in '' '--by cell' '--by arch,config' '--by day' '--by commit' '--by worker' '--since 7d' \
    '--arch arm32' '--by worker,arch' '--by cell --since 7d' --csv \
    "--by day --test $test" "--by commit --cluster $largest"; do
    time_command rates "$options"
done
kill "$writer"
printf 'recording: '
"$maker" . 5
