# shellcheck shell=bash disable=SC2016
# For the tests that replay tests/programs/replayed.c.
program=$FARM_SOURCE/tests/programs/replayed.c

# marked TEXT: "replayed.c:LINE", for the line with that comment.
marked() { echo "${program##*/}:$(grep -n "/\* $1 \*/" "$program" | cut -d: -f1)"; }

# hunt_once OPTION... -- COMMAND...: makes a cluster of one run. Its seed would otherwise choose
# whether freed memory is poisoned.
hunt_once() {
    expect 1 farm hunt -j 1 --runs 1 \
        -e "GLIBC_TUNABLES=${tunables:-glibc.malloc.perturb=0:glibc.malloc.tcache_count=7}" "$@"
}

# fails ARCH ARGUMENT...: makes cluster 1 of one run of the program.
fails() {
    compile "$1" -O0 -gno-column-info "$program" -o replayed
    hunt_once -- ./replayed "${@:2}"
}

# replay COMMAND...: runs them in gdb, and leaves all that it printed in ./out.
replay() {
    printf '%s\n' 'define here' 'echo $arg0:\040' 'frame' 'end' "$@" >commands
    expect 0 farm replay -j 1 "${cluster:-1}" -- -batch -nx -x commands
    lacks err 'Not exact'
    cat err >>out
}

# at LABEL PLACE: the command `here LABEL` found the program there.
at() { grep -E "^$1: #0 .*$2\$" out >/dev/null || fail "at '$1' it was not at $2"; }
