#!/usr/bin/env bash
# The runs that `farm hunt` needs, from no profile, to find a planted race that a real runtime has
# loaded as a native library, and what a run with stalls costs there. `managed` is a race in C#, and
# so in generated code.
#   RUNTIMES='cpython openjdk mono coreclr'    RACES='double_fetch managed'  which of tests/races
#   COST=40  runs of a correct build, with stalls and without       AGAIN=100  replays of each recipe
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=races/costs.sh
. "$(dirname "$0")/races/costs.sh"
# shellcheck source=races/runtimes.sh
. "$(dirname "$0")/races/runtimes.sh"
: "${COST:=40}" "${MOST_RUNS:=100}" "${AGAIN:=100}"
: "${RACES:=double_fetch precomputed_flag publish_before_init refcount managed}"
export FARM_TEST_TIMEOUT=3600
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for runtime in $RUNTIMES; do
    prepare "$runtime"
    for name in $RACES; do
        if [ "$name" != managed ]; then
            library "$name"
            hunt --runs "$MOST_RUNS" -- "${command[@]}"
        elif [[ $runtime = mono || $runtime = coreclr ]]; then
            hunt --runs "$MOST_RUNS" --aim generated -- "${command[@]}" managed
        else
            continue
        fi
        jq -r --arg name "$runtime, $name" \
            '"\($name): \(.failed) failed in \(.runs) runs, \(.cpu_seconds | round) s of CPU"' out
        json_is_true '.failed > 0' || continue
        farm show --json 1 | jq -r '"  \(.recipe.stalls | length) stalls\(.recipe.inexact // "" | sub("^(?=.)"; ", but ")); suspects: \(
            .suspects[:3] | map("\(.function // .module):\(.line // "")") | join(", "))"'
        expect '[01]' farm repro --json --runs "$AGAIN" 1
        recipe_costs | jq -r --slurpfile again out '"  shrinking: \(.shrink_runs) runs, \(.shrink_cpu * 10 | round / 10) s of CPU; \(
            $again[0].failed) of \($again[0].runs) replays failed; one trace and one log: \(.identical)"'
    done
    [ "$COST" -gt 0 ] || continue
    library double_fetch -DFIXED
    hunt --runs "$COST" --no-chaos -- "${command[@]}"
    mv out plain
    hunt --runs "$COST" -- "${command[@]}"
    jq -rs --arg name "$runtime" '"\($name), correct: \(.[1].failed) failed in \(.[1].runs) runs; a run costs \(
        .[1].cpu_seconds / .[1].runs / (.[0].cpu_seconds / .[0].runs) * 100 | round / 100)x a plain one"' plain out
done
