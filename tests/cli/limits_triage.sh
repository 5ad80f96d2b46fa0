#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
source "$(dirname "$0")/../support/lib.sh"

assert_line="vm: gc.c:1: sweep: Assertion \`live' failed."
letters() { head -c "$1" /dev/zero | tr '\0' x; }

test_nesting() {
    echo "$assert_line" >0.tar
    for depth in 1 2 3 4 5; do tar cf $depth.tar $((depth - 1)).tar; done
    expect 0 capped farm triage 4.tar
    contains out 'assert in sweep'
    expect 3 capped farm triage 5.tar
    contains err '5.tar/4.tar/3.tar/2.tar/1.tar: archives nest over 4 deep'
    mkdir -p "$(printf 'd/%.0s' {0..256})"
    expect 3 capped farm triage d
    contains err 'd/d: folders nest over 256 deep'
}

test_sizes_of_files() {
    truncate -s $((256 * 1024 ** 3 + 1)) huge.log
    expect 3 capped farm triage huge.log
    contains err 'huge.log is larger than 256 GiB'
    truncate -s $((256 * 1024 ** 2 + 1)) huge.xml
    expect 3 capped farm import --arch x64 huge.xml
    contains out 'huge.xml is larger than'
    contains out 'Imported 0 runs'
}

test_a_long_line_and_a_flood_of_stacks_are_cut_down() {
    expect 0 capped farm triage --json - < <(letters 100M && echo " $assert_line")
    holds '.[0].title == "assert in sweep: live"'
    {
        echo 'Exception in thread "main" a.OuterError: first'
        seq -f $'\tat a.Deep.call%g(Deep.java:1)' 100000
        seq -f $'Caused by: a.InnerError: %g\n\tat a.Heap.grow(Heap.java:2)' 1000
        seq -f "vm: gc.c:%g: mark: Assertion \`gray' failed." 1000
    } >flood.log
    expect 0 capped farm triage --json --all flood.log
    holds '.[0].title == "a.InnerError in a.Heap.grow: 1000"'
    holds '.[0].evidence.findings | length == 32 and (.[0].stacks | length) == 64'
    holds '[.[0].evidence.findings[0].stacks[].frames | length] | max == 256'
}

test_a_name_that_doubles_at_each_step_stays_mangled() {
    local name=_Z1f1AIiiE step
    for step in {0..9} {A..Z}; do name+=S_IS${step}_S${step}_E; done
    printf 'Caught signal 11\n./vm(%s+0x1c)[0x5500000e20]\n' "$name" >name.log
    expect 0 capped farm triage --json name.log
    holds '.[0].title | startswith("SIGSEGV in _Z1f1A")'
}

test_what_people_type() {
    expect 0 farm import --arch x64 - <<<"$assert_line"
    expect 0 capped farm note 1 "$(letters 65536)"
    expect 2 capped farm note 1 "$(letters 65537)"
    contains err 'note has at most 65536 bytes'
    expect 2 capped farm rename 1 "$(letters 1001)"
    contains err 'at most 1000 bytes'
    expect 2 capped farm ticket 1 "$(letters 1001)"
    contains err 'at most 1000 bytes'
    expect 2 capped farm known "$(letters 2001)"
    contains err 'at most 2000 bytes'
    expect 2 capped farm known sweep --ticket "$(letters 1001)"
    contains err 'at most 1000 bytes'
    expect 2 capped farm narrow 1 --knob 'N={n}' --range "0..$((2 ** 61 + 1))"
    contains err '--range takes two different numbers within'
    expect 2 capped farm bisect 1 --confidence 0.99999
    contains err 'from 0.6 to 0.9999'
}

test_a_formats_line_limit() {
    printf '[[test]]\nname = "t"\ncommand = ["/bin/true"]\n' >farm.toml
    printf '[[format]]\nname = "mote"\nstart = "BUG"\npatience = 100001\n' >>farm.toml
    expect 2 capped farm triage /dev/null
    contains err "[[format]] 1 (mote): 'patience' is a number of lines, from 1 to 100000"
}

run_cases
