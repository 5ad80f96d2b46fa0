#!/usr/bin/env bash
# The runs that `farm hunt` needs, from no profile, to find a planted race that a real runtime has
# loaded as a native library, and what a run with stalls costs there. `managed` is a race in C#, and
# so in generated code. Uses the host's CPython, Java and Mono, and the CoreCLR of examples/coreclr/prepare.
#   RUNTIMES='cpython openjdk mono coreclr'    RACES='double_fetch managed'  which of tests/races
#   COST=40  runs of a correct build, with stalls and without       AGAIN=100  replays of each recipe
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=races/costs.sh
. "$(dirname "$0")/races/costs.sh"
: "${RUNTIMES:=cpython openjdk mono coreclr}" "${COST:=40}" "${MOST_RUNS:=100}" "${AGAIN:=100}"
: "${RACES:=double_fetch precomputed_flag publish_before_init refcount managed}"
export FARM_TEST_TIMEOUT=3600
sources=$FARM_SOURCE/bench/races
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# library NAME FLAG...
library() {
    compile x86-64 -shared -fPIC -Dmain=race_main "${@:2}" "$FARM_SOURCE/tests/races/$1.c" \
        "$sources/racing.c" -o libracing.so
}

# prepare RUNTIME: sets $command.
prepare() {
    case $1 in
    cpython)
        cp "$sources/racing.py" .
        command=(/usr/bin/python3 racing.py)
        ;;
    openjdk)
        javac -d . "$sources/Racing.java"
        command=(java -Xmx32m -Djava.library.path=. -cp . Racing)
        ;;
    mono)
        mcs -optimize -out:Racing.exe "$sources/Racing.cs"
        command=(mono Racing.exe)
        ;;
    coreclr)
        "$FARM_SOURCE/examples/coreclr/prepare" >&2
        mcs -optimize -out:Racing.dll "$sources/Racing.cs"
        cp "$FARM_SOURCE/examples/coreclr/runtimeconfig.json" Racing.runtimeconfig.json
        command=("$FARM_SOURCE/examples/coreclr/out/conda/lib/dotnet/dotnet" Racing.dll)
        ;;
    esac
}

# hunt OPTION... -- COMMAND...: leaves a fresh hunt's summary in ./out.
hunt() {
    rm -rf .farm
    expect '[01]' farm hunt --json -j "${JOBS:-1}" --image / --timeout 2m -e LD_LIBRARY_PATH=. \
        -e DOTNET_EnableDiagnostics=0 -e DOTNET_GCHeapHardLimit=0x10000000 "$@"
}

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
