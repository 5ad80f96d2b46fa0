#!/usr/bin/env bash
# Times the commands on a small real farm, beside what a user would otherwise type, and `plan` on
# 400,000 cells. STORE=FOLDER also times the reading commands on the store that bench/store.sh kept.
source "$(dirname "$0")/../tests/support/lib.sh"
source "$(dirname "$0")/../tests/support/toy.sh"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
PATH=$(dirname "$FARM"):$PATH

# measure RUNS COMMAND [HYPERFINE-OPTION...]
measure() {
    hyperfine -i --runs "$1" --export-json "$folder/times" "${@:3}" "$2" >/dev/null 2>&1
    holds '.results[0].exit_codes | all(IN(0, 1))' "$folder/times" # 1 is a test that failed.
    local wall cpu
    read -r wall cpu < <(jq -r '.results[0] | [.median, .user + .system | . * 1000 | round] | @tsv' "$folder/times")
    printf '%-64.64s %8s %8s\n' "$2" "$wall" "$cpu"
}

reading_commands() {
    local command
    for command in status clusters 'show 1' rates report edits known workers; do
        measure 10 "farm $command"
    done
}

printf '%-64s %8s %8s\n' '' 'wall ms' 'CPU ms'
for ((i = 0; i < 32; i++)); do
    toy_commit "c$i" "/* $i */ assert($i < 21 || seed < 0);"
done
toy_farm '["aarch64"]'
expect 1 farm run --runs 20 --no-chaos
reading_commands
for command in --version doctor presets plan builds check 'gc --dry-run' 'note 1 text' recluster \
    'repro 1 --runs 1' 'debug 1 -- -batch -ex bt'; do
    measure 5 "farm $command"
done
measure 3 'farm export 1' --prepare 'rm -rf farm-*'
measure 3 'farm backup saved' --prepare 'rm -rf saved'

qemu=$(farm setup --json | jq -r .emulators.aarch64)
measure 1 'farm bisect 1 --good main~31'
git -C vm bisect start main main~31 >/dev/null
measure 1 "git -C vm bisect run sh -c 'aarch64-linux-gnu-gcc -O2 -g main.c -o vm && ulimit -c 0 &&
    timeout -s KILL 20 $qemu -L /usr/aarch64-linux-gnu ./vm 1 || exit 1'"

mkdir large
cd large
mkdir tests
(cd tests && seq 10000 | xargs touch)
cat >farm.toml <<'END'
[matrix]
archs = ["arm32", "x86-32", "x86-64", "aarch64"]
configs = ["normal", "gcstress0x3", "gcstress0xc", "gcstress0xf", "jitstress1", "jitstress2",
    "zapdisable", "jitminopts", "heapverify1", "tailcallstress"]
[[test]]
glob = "tests/*"
command = ["sh", "{file}"]
END
command time -f '400,000 cells: farm plan --for 8h takes %e s (%U + %S s of CPU) and %M KiB' \
    "$FARM" plan --for 8h --json | jq -r '"  \(.forecast.covered) of \(.forecast.cells) covered"'

if [ -n "${STORE:-}" ]; then
    cd "$STORE"
    echo "On $(farm status --json | jq .runs) runs:"
    reading_commands
fi
