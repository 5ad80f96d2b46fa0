#!/usr/bin/env bash
# The lint that keeps the layers in order.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# source_file PATH [HEADER...]
source_file() {
    local header
    mkdir -p "$(dirname "$1")"
    for header in "${@:2}"; do echo "#include \"$header\""; done >"$1"
}

check() { "$FARM_SOURCE/scripts/check-includes" .; }

test_downward_includes_pass() {
    source_file base/a.h
    source_file controller/store/b.h base/a.h
    source_file controller/run/c.c controller/store/b.h
    expect 0 check
}

test_an_upward_include_fails() {
    source_file controller/run/loop.h
    source_file controller/store/runs.c controller/run/loop.h
    expect 1 check
    contains err 'controller/store/runs.c: includes controller/run/loop.h, which is in a higher layer'
}

test_a_file_in_no_layer_fails() {
    source_file controller/loose.c
    expect 1 check
    contains err 'controller/loose.c: is in no layer'
}

test_a_circle_of_modules_fails() {
    source_file jobs/a.h
    source_file jobs/b.h jobs/a.h
    echo 'void a_run(void);' >>jobs/a.h
    source_file jobs/a_part.c jobs/a.h jobs/b.h
    expect 0 check
    echo 'void a_run(void)' >>jobs/a_part.c
    expect 1 check
    contains err 'jobs/a_part.c includes jobs/b.h'
}

test_a_circle_of_folders_fails() {
    source_file jobs/x/a.h
    source_file jobs/y/b.h jobs/x/a.h
    source_file jobs/x/c.h jobs/y/b.h
    expect 1 check
    contains err 'a circle of folders'
}

test_sql_stays_in_the_store() {
    source_file controller/store/sql.h
    source_file controller/store/edits.h controller/store/sql.h
    source_file cli/merge.c controller/store/edits.h
    expect 1 check
    contains err 'cli/merge.c: includes controller/store/edits.h, which is private'
}

run_cases
