#!/usr/bin/env bash
# How soon `farm hunt` finds each missing barrier from no profile, and whether its first two suspects
# are the access that was overtaken and the one that overtook it.
#   RACES='tests/races/ordering/ring.c'  which programs    GUESTS='aarch64 arm32'   HUNTS=3  of each
#   FIXED=300  runs of each -DFIXED build                  FLAGS=-marm  more for the compiler
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/toy.sh
. "$(dirname "$0")/../tests/support/toy.sh"
: "${RACES:=$(cd "$FARM_SOURCE" && grep -l overtaken tests/races/ordering/*.c)}"
: "${GUESTS:=aarch64 arm32}" "${HUNTS:=3}" "${FIXED:=300}" "${FLAGS:=}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

marked() { grep -n "/\* $1 \*/" "$2" | cut -d: -f1 | jq -s .; }

hunt() {
    rm -rf .farm
    farm hunt --json -j 1 --timeout 20s "$@" 2>err || [ $? = 1 ] || fail "the hunt"
}

measure() {
    hunt --runs 300 -- ./racy >hunted
    echo '{"suspects": []}' >shown
    jq -e '.failed == 0' hunted >/dev/null || farm show --json "$(jq -r '.clusters[0].id' hunted)" >shown
    jq -cs --argjson first "$(marked overtaken "$1")" --argjson second "$(marked overtakes "$1")" \
        '{found: (.[0].failed > 0), runs: .[0].runs, cpu: .[0].cpu_seconds, named: (.[1] | .needs_reordering and
            (.suspects[0].line | IN($first[])) and (.suspects[1].line | IN($second[])))}' hunted shown
}

printf '%-12s %-8s %-20s %-6s %s\n' program guest runs named 'fixed fails'
for arch in $GUESTS; do
    for source in $RACES; do
        # shellcheck disable=SC2086
        compile "$arch" -O2 $FLAGS "$FARM_SOURCE/$source" -o racy
        # shellcheck disable=SC2086
        compile "$arch" -O2 $FLAGS -DFIXED "$FARM_SOURCE/$source" -o fixed
        for _ in $(seq "$HUNTS"); do measure "$FARM_SOURCE/$source"; done >hunts
        if [ "$FIXED" = 0 ]; then echo '{"runs": 0, "failed": 0}'; else hunt --runs "$FIXED" -- ./fixed; fi >fixed.json
        jq -cn --slurpfile hunts hunts --slurpfile fixed fixed.json '{hunts: $hunts, fixed: $fixed[0]}' | tee -a results |
            jq -r '[(.hunts | map("\(.runs)\(if .found then "" else "+" end)") | join(",")),
                "\(.hunts | map(select(.named)) | length)/\(.hunts | length)", "\(.fixed.failed)/\(.fixed.runs)"] | join(" ")' |
            xargs printf '%-12s %-8s %-20s %-6s %s\n' "$(basename "$source" .c)" "$arch"
    done
done
jq -rs '[.[].hunts[]] as $all | ($all | map(.runs) | sort) as $runs |
    "found \($all | map(select(.found)) | length) of \($all | length); runs: median \($runs[$runs | length / 2 | floor]), most \($runs[-1]); \($all | map(.cpu) | add | round) s of CPU",
    "the right pair of lines first: \($all | map(select(.named)) | length)",
    "-DFIXED builds: \(map(.fixed.failed) | add) failures in \(map(.fixed.runs) | add) runs"' results
