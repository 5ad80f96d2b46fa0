#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
source "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
source "$(dirname "$0")/../support/toy.sh"

# crash ARCH WAY: leaves cluster 1, and none of the binaries that it came from.
crash() {
    local sources=$FARM_SOURCE/tests/programs/cores
    compile "$1" -shared -fPIC "$sources/library.c" -o libcrash.so
    cp libcrash.so libopened.so
    compile "$1" "$sources/crash.c" -o crash -L. -lcrash "-Wl,-rpath,\$ORIGIN"
    expect 1 farm hunt --runs 1 --no-chaos -- ./crash "$2"
    rm crash ./*.so
}

# in_order FILE WORD...
in_order() {
    local words=("${@:2}")
    grep -qE "$(printf ' %s\\b.*' "${words[@]}")" <<<"$(tr '\n' ' ' <"$1")" || fail "$1 lacks ${words[*]}"
}

test_gdb_follows_signed_return_addresses() {
    compile aarch64 -D_GNU_SOURCE -O0 -mbranch-protection=pac-ret+leaf "$FARM_SOURCE/tests/programs/conduct.c" -o conduct
    expect 1 farm hunt --runs 1 --no-chaos -- ./conduct crash
    expect 0 farm debug 1 -- -nx -batch -ex bt
    in_order out fault_here start_thread
}

test_gdb_has_real_stacks_everywhere() {
    for arch in "${ARCHS[@]}"; do
        mkdir "$arch ü"
        cd "$arch ü"
        crash "$arch" handled
        expect 0 farm debug 1 -- -nx -batch -ex bt
        in_order out __GI_abort aborts on_signal '<signal handler' store_inlined
        in_order out store_inlined private_fault library_entry handled worker start_thread
        cd ..
    done
}

test_other_tools_read_the_restored_core() {
    crash aarch64 opened
    expect 0 farm debug 1 --json
    mv out layout
    eu-readelf -n "$(jq -r .core layout)" >notes
    in_order notes PRSTATUS 'cursig: 11' FILE
    contains notes libopened.so
    eu-unstrip -n --core "$(jq -r .core layout)" >modules
    contains modules "$(eu-readelf -n "$(jq -r .exe layout)" | sed -n 's/.*Build ID: //p')"

    expect 0 farm debug 1 --print -- -nx -batch -ex bt
    sh out >stack 2>&1
    in_order stack private_fault opened worker
}

test_export_stands_alone() {
    mkdir here 'else where'
    cd here
    crash arm32 abort
    expect 0 farm export 1 -o ../bug.tar.gz
    cd ..
    rm -r here
    contains bug.md "Assertion \`nowhere' failed"
    in_order bug.md aborts worker
    tar -C 'else where' -xf bug.tar.gz
    cmp bug.md 'else where/cluster-1/report.md'
    expect 0 timeout -s KILL 200 'else where/cluster-1/debug' -nx -batch -ex 'thread apply all bt'
    in_order out main __GI_abort aborts worker
}

test_export_has_the_source_from_a_folder_with_spaces() {
    mkdir 'my farm'
    cd 'my farm'
    toy_commit broken 'assert(seed < 0);'
    toy_farm '["x86-64"]'
    printf '[bisect]\nauto = false\n' >>farm.toml
    expect 1 farm run --runs 1 --no-chaos
    expect 0 farm export 1
    contains cluster-1.md 'main at main.c:8'
    tar -xOf cluster-1.tar.gz cluster-1/source/main.c | cmp - vm/main.c
}

# shellcheck disable=SC2016
test_log_text_stays_text_in_a_report() {
    printf '%s\n' '````' '# heading @all <img src=x>' $'\e[2Jgone' 'x: a.c:1: f: Assertion `[a](b) `` <b>'"' failed." >log
    expect 1 farm hunt --runs 1 --no-chaos -- sh -c 'cat log; exit 1'
    expect 0 farm export 1 --json -o 'a bug.zip'
    holds '. == {archive: "a bug.zip", report: "a bug.md", core: false, replay: true}'
    sed -n '/^`````text$/,/^`````$/p' 'a bug.md' >fenced
    contains fenced '# heading @all'
    lacks 'a bug.md' $'\e'
    grep -qE '^# ``` .*<b>.* ```$' <<<"$(head -n 1 'a bug.md')" || fail "the title is not quoted"

    expect 3 farm debug 1
    contains err "no kept core"
}

test_mistakes() {
    expect 2 farm debug 7
    contains err "no cluster"
    crash x86-64 fault
    expect 2 farm debug 1 bt
    expect 2 farm debug 1 --failure 99
    expect 3 farm debug 1 --gdb no-such-gdb
    contains err "install gdb-multiarch"
    expect 2 farm export 1 -o bug.rar
    expect 3 farm export 1 -o missing/bug.zip
    expect 0 farm export 1
    tar -tf cluster-1.tar.gz >listed
    contains listed /core
    expect 0 farm export 1 --no-core
    tar -tf cluster-1.tar.gz >listed
    lacks listed /core
    contains listed output.log
}

run_cases
