# shellcheck shell=bash
# A project with two bugs that every run of their tests shows. Source it after lib.sh.

# two_bugs ARCHS: the commit tagged `heap` brings in an assert, and the one tagged `parser` a crash.
two_bugs() {
    git init -qb main vm
    cat >vm/main.c <<'END'
#include <assert.h>
#include <string.h>
#include "bugs.h"
__attribute__((noinline)) static void check_heap(int free_cells) { assert(free_cells > 0); }
__attribute__((noinline)) static void parse_input(volatile int *token) { *token = 1; }
int main(int argc, char **argv)
{
    if (PARSER && strcmp(argv[1], "heap") != 0)
        parse_input(NULL);
    check_heap(HEAP && strcmp(argv[1], "parser") != 0 ? -1 : 1);
    return 0;
}
END
    printf '#define HEAP 0\n#define PARSER 0\n' >vm/bugs.h
    git -C vm add .
    tag_commit start
    set_bug HEAP 1
    tag_commit heap
    set_bug PARSER 1
    tag_commit parser
    cat >farm.toml <<END
[project]
repo = "vm"
[matrix]
archs = $1
[bisect]
auto = false
[build]
command = '\$FARM_CC -g main.c -o \$FARM_OUT/vm'
[[test]]
name = "heap"
command = ["{build}/vm", "heap"]
[[test]]
name = "parser"
command = ["{build}/vm", "parser"]
END
}

set_bug() { sed -i "s/^#define $1 .*/#define $1 $2/" vm/bugs.h; }

tag_commit() {
    git -C vm commit -qam "Change $1"
    git -C vm tag "$1"
}

# cluster_of FUNCTION: the id of the cluster with that in its title.
cluster_of() { farm clusters --json | jq -er "first(.[] | select(.title | contains(\"$1\")).id)"; }
