#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
source "$(dirname "$0")/../support/lib.sh"

logs=$FARM_SOURCE/tests/logs
programs=$FARM_SOURCE/tests/programs/triage

test_labelled_logs_group_by_bug_in_any_order() {
    local groups='map(select(.cluster)) | group_by(.cluster) | map(map(.path) | sort) | sort'
    expect 0 farm triage --json "$logs"/*/
    jq -f "$programs/score.jq" out >score
    holds '.precision == 1 and .recall == 1 and .flagged == 0 and .bugs == 30' score
    jq "$groups" out >forwards
    mapfile -t backwards < <(find "$logs" -name '*.log' | sort -r)
    expect 0 farm triage --json "${backwards[@]}"
    equal "$(jq "$groups" out)" "$(cat forwards)"
    [ ! -e .farm ] || fail "triage stored something"
}

test_each_kind_of_log_gets_its_bug_and_title() {
    local kinds=$FARM_SOURCE/tests/log_kinds path bug title
    expect 0 farm triage --json "$kinds"/*/
    while IFS=$'\t' read -r path bug title; do
        jq --arg path "$kinds/$path" --arg bug "$bug" --arg wanted "${title#-}" \
            '.[] | select(.path == $path) | . + {$bug, $wanted}' out
    done < <(tail -n +2 "$kinds/expected.tsv") | jq -s . >labelled
    equal "$(jq length labelled)" "$(jq length out)"
    # shellcheck disable=SC2016  # jq's variable.
    holds 'all(.wanted as $wanted | .title // "" | contains($wanted))' labelled
    holds 'all((.bug == "none") == (.cluster == null))' labelled
    holds '[map(.bug), map(.cluster), map(.title), map([.bug, .cluster])] |
        map(unique | length) | unique | length == 1' labelled
}

test_every_container_gives_the_same_title() {
    mkdir 'my logs'
    cp "$logs/go-nil-scope/1.log" 'my logs/é.log'
    gzip <'my logs/é.log' >packed
    iconv -f latin1 -t utf-16 'my logs/é.log' >wide.log
    tar czf nested.tgz packed
    expect 0 farm triage --json 'my logs' packed wide.log nested.tgz - < <(cat packed)
    holds 'length == 5 and all(.cluster == "1" and (.title | contains("outerDepth")))'
    holds 'map(.path) == ["my logs/é.log", "packed", "wide.log", "nested.tgz/packed", "-"]'
}

test_bad_files_are_named_and_the_rest_are_read() {
    expect 2 farm triage missing.log
    contains err missing.log
    seq 100000 | gzip >whole.gz
    head -c 9000 whole.gz >cut.gz
    : >empty.log
    expect 3 farm triage --json cut.gz empty.log "$FARM" "$logs/c-region-top/1.log"
    holds 'map([.cluster, has("error")]) == [[null, true], [null, false], [null, false], ["1", false]]'
}

test_a_format_from_farm_toml() {
    cat >farm.toml <<'END'
[[test]]
name = "t"
command = ["/bin/true"]

[[format]]
name = "mote"
trigger = "MOTE BUG"
start = 'MOTE BUG: (?<expression>.+) broken'
frames = '-> (?<function>\w+) \((?<file>\S+):(?<line>\d+)\)'
END
    printf '09:00 MOTE BUG: age < 15 broken\n09:01  -> promote (gc.c:7)\n' >mote.log
    expect 0 farm triage --json mote.log
    holds '.[0].title == "assert in promote: age < 15"'
    sed -i 's/^trigger/triger/' farm.toml
    expect 2 farm triage mote.log
    contains err "did you mean 'trigger'"
}

# The same bugs at two optimisation levels and with moved lines, on a 32-bit and a 64-bit machine.
test_cores_and_logs_of_one_bug_join() {
    compile arm32 -O0 "$programs/bugs.c" -o arm32
    compile x86-64 -DMOVED -DTEST=test_other "$programs/bugs.c" -o x86-64
    {
        echo 'matrix.archs = ["arm32", "x86-64"]'
        for bug in null-roots assert-zero assert-large free-stub free-symbol overflow-parse; do
            printf '[[test]]\nname = "%s"\ncommand = ["./{arch}", "%s"]\n' "$bug" "$bug"
        done
    } >farm.toml
    expect 1 farm run --runs 12 --no-chaos
    expect 0 farm clusters --json
    holds 'length == 6 and all(.count == 2 and .archs == ["arm32", "x86-64"])'
    holds 'any(.title == "stack overflow in parse_sum and parse_term")'
    id=$(jq -r '.[] | select(.title == "assert in retire_page: which != 1 || zero > 0").id' out)

    expect 0 farm show "$id" --json
    # A cross-check may have had time to see it natively too.
    holds '.engines - ["native"] == ["qemu-user"] and .suspects == []'
    holds '.frames | any(.function == "retire_page" and (.file | endswith("bugs.c")) and .line > 0)'
    farm show "$id" --log >assert.log
    farm debug "$id" --json >layout
    expect 0 farm triage --json --exe "$(jq -r .exe layout)" --image "$(jq -r .root layout)" \
        "$(jq -r .core layout)" assert.log
    holds 'map(.cluster) == ["1", "1"]'
}

test_a_native_crash_in_a_runtime_is_signed_by_its_native_stack() {
    gcc -g -O1 -shared -fPIC "$programs/extension.c" -o extension.so
    {
        printf 'matrix.archs = ["%s"]\n' "$(uname -m)"
        printf '[defaults]\nengine = "native"\nimage = "/"\n'
        for call in 'CDLL("./extension.so").slot()' 'CDLL("./extension.so").card()' 'string_at(1)'; do
            printf '[[test]]\nname = "%s"\n' "${call//[^a-z]/}"
            printf "command = ['/usr/bin/python3', '-Xfaulthandler', '-c', 'import ctypes; ctypes.%s']\n" "$call"
        done
    } >farm.toml
    expect 1 farm run --runs 3 --no-chaos
    expect 0 farm clusters --json
    holds 'length == 3 and all(.title | test("^SIGSEGV (in read_slot|in read_card|at _ctypes|in string_at)"))'
    id=$(field '.[] | select(.title | contains("read_slot")).id')
    expect 0 farm show "$id" --json
    holds '[.frames[] | select(.culprit).function] == ["read_slot"]'
    holds '[.managed_frames[].function] == ["<module>"]'
    expect 0 farm show "$id"
    contains out 'Its managed stack'
}

test_a_perf_map_gives_the_managed_stack_of_a_silent_crash() {
    gcc -g -O1 -shared -fPIC "$programs/extension.c" -o extension.node
    printf '%s\n' 'function load() { require("./extension.node"); }' 'load();' >load.js
    cat >farm.toml <<EOF
matrix.archs = ["$(uname -m)"]
[[test]]
glob = "*.js"
engine = "native"
image = "/"
command = ["/usr/bin/node", "--perf-basic-prof", "--interpreted-frames-native-stack", "{file}"]
EOF
    expect 1 farm run --runs 1 --no-chaos
    expect 0 farm show 1 --json
    holds '.title == "SIGSEGV in read_slot < slot"'
    holds 'any(.managed_frames[]; .function == "load" and (.file | endswith("/load.js")) and .line == 1)'

    # Node 20 prints both stacks when a script aborts. Its native one is the same for every script.
    printf '%s\n' '----- Native stack trace -----' ' 1: 0xc8f0a0 node::Abort() [node]' \
        ' 2: 0xf50bdf v8::internal::FunctionCallbackArguments::Call(v8::internal::CallHandlerInfo) [node]' \
        '----- JavaScript stack trace -----' '1: quit (/src/quit.js:1:27)' >abort.log
    expect 0 farm triage --json abort.log
    holds '.[0].title | endswith(" in quit.js:quit")'
}

test_a_store_of_the_last_version_knows_its_bugs_again() {
    local old=$FARM_SOURCE/tests/stores/signatures-1 log hash before seen
    seen=("$FARM_SOURCE"/tests/log_kinds/{go-timeout,ocaml,go-throw,julia,clr-funclet,ilc-file,postgres}/* "$old"/*.log)
    printf '[[test]]\nname = "suite"\ncommand = ["/bin/true"]\n' >farm.toml
    for log in "${seen[@]}"; do
        hash=$(sha256sum "$log" | cut -c-64)
        mkdir -p ".farm/blobs/${hash::2}"
        zstd -q "$log" -o ".farm/blobs/${hash::2}/$hash.zst"
    done
    sqlite3 .farm/farm.db <"$old/farm.sql"
    before=$(sqlite3 .farm/farm.db 'SELECT id, cluster_id FROM failures ORDER BY id')

    expect 0 farm import --arch x64 --failed --test suite --time 2027-01-02 "${seen[@]}"
    equal "$(sqlite3 .farm/farm.db "SELECT id, cluster_id FROM failures WHERE id <= ${#seen[@]} ORDER BY id")" "$before"
    expect 0 farm clusters --json
    holds 'map(.id | tonumber) | sort == [1, 2, 3, 4, 5, 7, 8, 9, 10, 11]'
    holds 'all(.count >= 2) and (map(.title) | unique | length) == 10'
    holds 'any(.id == "1" and .title == "Spool hangs" and .count == 6)'
    holds 'any(.id == "3" and .state == "known" and (.title | contains("drainStripe")))'

    # The old cluster of all aborts takes no bug that it had not seen, and edits can still be undone.
    expect 0 farm import --arch x64 --test suite "$FARM_SOURCE/tests/log_kinds/erlang/a.log"
    expect 0 farm undo 3
    expect 0 farm clusters --json
    holds 'length == 12 and any(.id == "6") and (map(.title) | unique | length) == 12'
}

test_no_two_clusters_have_one_title() {
    printf '[[test]]\nname = "t"\ncommand = ["/bin/true"]\n' >farm.toml
    for caller in trace_roots trace_cards; do
        printf 'Program received signal SIGSEGV, Fault.\n#0  mark () at a.c:1\n#1  %s () at a.c:9\n' \
            "$caller" >"$caller.log"
    done
    expect 0 farm triage --json trace_roots.log trace_cards.log
    holds 'map(.title) == ["SIGSEGV in mark", "SIGSEGV in mark (from trace_cards)"]'
    expect 0 farm import --arch x64 trace_roots.log trace_cards.log
    expect 0 farm clusters --json
    holds 'map(.title) | sort == ["SIGSEGV in mark", "SIGSEGV in mark (from trace_cards)"]'
    expect 0 farm rename 2 'SIGSEGV in mark'
    expect 0 farm clusters --json
    holds 'map(.title) | sort == ["SIGSEGV in mark", "SIGSEGV in mark (2)"]'
}

test_tail_calls_neither_split_nor_join_bugs() {
    aarch64-linux-gnu-g++ -O0 -g "$programs/tail_calls.cpp" -o aarch64
    arm-linux-gnueabihf-g++ -O2 -g "$programs/tail_calls.cpp" -o arm32
    x86_64-linux-gnu-g++ -O2 -gdwarf-4 "$programs/tail_calls.cpp" -o x86-64
    {
        echo 'matrix.archs = ["aarch64", "arm32", "x86-64"]'
        for bug in pure chain left right; do
            printf '[[test]]\nname = "%s"\ncommand = ["./{arch}", "%s"]\n' "$bug" "$bug"
        done
    } >farm.toml
    expect 1 farm run --runs 12 --no-chaos
    expect 0 farm clusters --json
    holds 'length == 4 and all(.count == 3 and (.archs | length) == 3)'
    holds 'any(.title == "pure virtual method called in Task::finish")'
}

run_cases
