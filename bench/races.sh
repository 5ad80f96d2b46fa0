#!/usr/bin/env bash
# How soon `farm hunt` finds each planted race from no profile, against a plain loop around the same
# QEMU, and how good the recipe and the suspects are.
#   RACES='tests/races/more/*.c'  which programs     ARCH=aarch64  HUNTS=3  hunts of each
#   PLAIN=300  runs of the plain loop                FIXED=100     runs of each -DFIXED build
#   FLAGS=-static  more for the compiler             AGAIN=100     replays of each recipe
# A plain loop that never fails is charged only for the runs that it made, so the ratio is a floor.
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/toy.sh
. "$(dirname "$0")/../tests/support/toy.sh"
# shellcheck source=races/costs.sh
. "$(dirname "$0")/races/costs.sh"
: "${RACES:=tests/races/*.c tests/races/more/*.c}" "${ARCH:=aarch64}" "${HUNTS:=3}"
: "${PLAIN:=300}" "${FIXED:=100}" "${FLAGS:=}" "${MOST_RUNS:=300}" "${AGAIN:=100}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

qemu=$(farm setup --json | jq -r ".emulators[\"$ARCH\"]")
root=$(farm setup --json | jq -r ".images[\"$ARCH\"]")

plain_runs() {
    local failed=0 run
    ulimit -c 0
    for ((run = 0; run < PLAIN; run++)); do
        timeout -s KILL 3 "$qemu" -L "$root" ./racy || failed=$((failed + 1))
    done >/dev/null 2>&1
    echo "$failed"
}

# hunt_fixed OPTION...: the summary of a hunt in the correct build.
hunt_fixed() {
    rm -rf .farm
    farm hunt --json --timeout 20s "$@" -- ./fixed 2>err || [ $? = 1 ] || fail "the correct build"
}

search_has_ended() { grep -q 'New cluster' run.err || [ -s run.out ]; }

# Leaves a fresh hunt's summary in run.out, and in $own the ticks that farm itself and its helpers had
# used by the first failure. Shrinking comes after that.
first_failure() {
    rm -rf .farm run.*
    start_farm hunt --json -j "${JOBS:-1}" --timeout 20s --runs "$MOST_RUNS" -- ./racy
    eventually search_has_ended
    own=$(awk '{ print $14 + $15 + $16 + $17 }' "/proc/$farm_pid/stat" 2>/dev/null || echo 0)
    expect_exit '[01]' "$farm_pid" run.err
}

# measure SOURCE: one hunt, its recipe and its suspects, as a JSON object.
measure() {
    local id windows own
    first_failure
    jq --argjson own "$own" --argjson hz "$(getconf CLK_TCK)" '.cpu_seconds += $own / $hz' run.out >hunted
    id=$(jq -r '.clusters[0].id // empty' hunted)
    echo '{}' | tee shown >again
    if [ -n "$id" ]; then
        farm show --json "$id" >shown
        expect '[01]' farm repro --json --runs "$AGAIN" "$id"
        mv out again
    fi
    recipe_costs >costs
    windows=$(grep -n '/\* window \*/' "$1" | cut -d: -f1 | jq -s .)
    jq -cs --argjson windows "$windows" '{found: (.[0].failed > 0), runs: .[0].runs,
        cpu: .[0].cpu_seconds, again: (.[2].failed // 0), stalls: (.[1].recipe.stalls | length),
        named: any((.[1].suspects // [])[:3][].line; IN($windows[]))} + .[3]' hunted shown again costs
}

printf '%-22s %-16s %-10s %-6s %-12s %s\n' program runs "again/$AGAIN" named 'plain fails' 'fixed fails'
for source in $(cd "$FARM_SOURCE" && eval "echo $RACES"); do
    # shellcheck disable=SC2086
    compile "$ARCH" $FLAGS "$FARM_SOURCE/$source" -o racy
    # shellcheck disable=SC2086
    compile "$ARCH" $FLAGS -DFIXED "$FARM_SOURCE/$source" -o fixed
    for _ in $(seq "$HUNTS"); do measure "$FARM_SOURCE/$source"; done >hunts
    TIMEFORMAT='%U %S' && { time (plain_runs); } >failures 2>took
    awk -v runs="$PLAIN" -v failed="$(<failures)" \
        '{ printf "{\"runs\": %d, \"failed\": %d, \"cpu_seconds\": %f}", runs, failed, $1 + $2 }' took >plain
    echo '{"runs": 0, "failed": 0, "cpu_seconds": 0}' | tee stalled >unstalled
    if [ "$FIXED" != 0 ]; then
        hunt_fixed --runs "$FIXED" >stalled
        hunt_fixed --runs "$FIXED" --no-chaos >unstalled
    fi
    jq -cn --slurpfile hunts hunts --slurpfile plain plain --slurpfile stalled stalled \
        --slurpfile unstalled unstalled \
        '{hunts: $hunts, plain: $plain[0], stalled: $stalled[0], unstalled: $unstalled[0]}' | tee -a results |
        jq -r '[(.hunts | map("\(.runs)\(if .found then "" else "+" end)") | join(",")),
            (.hunts | map(.again) | join(",")), "\(.hunts | map(select(.named)) | length)/\(.hunts | length)",
            "\(.plain.failed)/\(.plain.runs)", "\(.stalled.failed)/\(.stalled.runs)"] | join(" ")' |
        xargs printf '%-22s %-16s %-10s %-6s %-12s %s\n' "$(basename "$source" .c)"
done

jq -rs --argjson again "$AGAIN" 'def ratio(a; b): if b > 0 then a / b * 100 | round / 100 else "-" end;
    [.[].hunts[]] as $all | ($all | map(select(.found))) as $found | ($all | map(.runs) | sort) as $runs |
    "found \($found | length) of \($all | length); runs: median \($runs[$runs | length / 2 | floor]), most \($runs[-1])",
    "all hunts: \($runs | add) runs, \($all | map(.cpu) | add | round) s of CPU",
    "recipe failed in every replay: \($found | map(select(.again == $again)) | length) of \($found | length); with one trace and one log: \($found | map(select(.identical)) | length)",
    "shrinking: \($found | map(.shrink_runs) | add) runs, \($found | map(.shrink_cpu) | add | round) s of CPU; over its budget: \($found | map(select(.shrink_cpu > ([.search_cpu, 2] | max))) | length); stalls left: \($found | map(.stalls) | sort | "median \(.[length / 2 | floor]), most \(.[-1])")",
    "window among the first three suspects: \($found | map(select(.named)) | length) of \($found | length)",
    "plain loop: \(map(.plain.failed) | add) failures in \(map(.plain.runs) | add) runs, \(map(.plain.cpu_seconds) | add | round) s of CPU",
    "CPU to a failure, plain over steered: at least \(ratio(
        (map(.plain.cpu_seconds) | add) / ([(map(.plain.failed) | add), 1] | max);
        ($all | map(.cpu) | add) / ([($found | length), 1] | max)))x",
    "CPU of a run in farm, with stalls over without: \(ratio(
        ratio(map(.stalled.cpu_seconds) | add * 1000; map(.stalled.runs) | add) | numbers;
        ratio(map(.unstalled.cpu_seconds) | add * 1000; map(.unstalled.runs) | add) | numbers))x",
    "-DFIXED builds: \(map(.stalled.failed) | add) failures in \(map(.stalled.runs) | add) runs"' results
