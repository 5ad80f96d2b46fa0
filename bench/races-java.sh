#!/usr/bin/env bash
# The runs that `farm hunt` needs, from no profile, to find a planted race that OpenJDK has loaded as
# a native library. Uses the host's Java.
#   RACES='double_fetch refcount'  which of tests/races
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
: "${RACES:=double_fetch precomputed_flag publish_before_init refcount}"
export FARM_TEST_TIMEOUT=3600
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

javac -d . "$FARM_SOURCE/bench/races/Racing.java"
for name in $RACES; do
    compile x86-64 -shared -fPIC -Dmain=race_main "$FARM_SOURCE/tests/races/$name.c" \
        "$FARM_SOURCE/bench/races/racing.c" -o libracing.so
    rm -rf .farm
    farm hunt --json -j "${JOBS:-1}" --image / --runs 100 --timeout 2m -- \
        java -Xmx32m -Djava.library.path=. -cp . Racing >out 2>err || [ $? = 1 ] || fail "$name"
    jq -r --arg name "$name" '"\($name): \(.failed) failed in \(.runs) runs, \(.cpu_seconds) s of CPU"' out
    farm show --json 1 2>/dev/null | jq -r '"  recipe: \(.recipe.hits) of \(.recipe.runs); suspects: \(
        .suspects[:3] | map("\(.function):\(.line)") | join(", "))"' || true
done
