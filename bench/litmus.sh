#!/usr/bin/env bash
# Checks weak memory ordering against the architectures' own models. Every final state that a litmus
# test reaches must be one that herd7 allows. `allowed` counts the states that need a reordering.
#   HERD=herd7  from herdtools7       MACHINES='aarch64 arm thumb x86-64 x86-32'
#   COUNT=500  SEED=1  tests to generate for each; half are random programs
#   TESTS=FOLDER  its *.litmus in place of those, for one machine      RUNS=2  of each test
#   HERD_OPTIONS="-variant mixed"  more for herd7    PATIENCE=10  its seconds for each test
set -euo pipefail
: "${HERD:=herd7}" "${MACHINES:=aarch64 arm thumb x86-64 x86-32}" "${COUNT:=500}" "${SEED:=1}" "${RUNS:=2}"
command -v "$HERD" >/dev/null || { echo "skipped: it needs herd7, from herdtools7" && exit; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

litmus() { python3 -B "$FARM_SOURCE/tests/litmus/litmus.py" "$1" "$machine" "$folder" "${@:2}"; }
herd() { find "$folder" -name '*.litmus' -print0 | xargs -0 "$HERD" -timeout "${PATIENCE:-10}" "$@" 2>/dev/null || true; }

for machine in $MACHINES; do
    echo "== $machine"
    folder=$scratch/$machine
    mkdir "$folder"
    case $machine in
    aarch64) arch=aarch64 options=(-variant neon) ;;
    arm | thumb) arch=arm32 options=(-model aarch32.cat) ;;
    *) arch=$machine options=() ;;
    esac
    if [ -n "${TESTS:-}" ]; then cp "$TESTS"/*.litmus "$folder"; else litmus generate "$SEED" "$COUNT" random; fi
    sed -i '/^filter/d' "$folder"/*.litmus # It would hide states that are allowed.
    # shellcheck disable=SC2086
    herd "${options[@]}" ${HERD_OPTIONS:-} >"$folder/herd"
    # shellcheck disable=SC2086
    herd "${options[@]}" ${HERD_OPTIONS:-} -model sc.cat >"$folder/herd-sc"
    litmus prepare
    "$FARM_HELPERS/bench/litmus" "$arch" "$folder" "$RUNS" >/dev/null
    litmus judge
done
