#!/usr/bin/env bash
# A cached build is used again only if all that it could see is as it was.
# shellcheck disable=SC2016
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"

# project COMMAND [BUILD-KEY...]: in ./farm, for the repository ./vm. Each build adds a line to ./builds.
project() {
    if [ ! -d vm ]; then
        mkdir farm
        git init -q -b main vm
        echo 'VALUE' >vm/value.c
        printf 'value: value.c\n\t$(FARM_CC) $(CFLAGS) $(EXTRA) -E -P $< >$@\n' >vm/Makefile
        git -C vm add -A
        git -C vm commit -qm one
    fi
    printf '%s\n' 'project.repo = "../vm"' 'matrix.archs = "x86-64"' 'test.command = "true"' '[build]' \
        "command = '''echo >>$PWD/builds; $1 >\$FARM_OUT/value'''" "${@:2}" >farm/farm.toml
}

# gives VALUE BUILDS: the build holds VALUE, and there have been BUILDS builds in all.
gives() {
    expect 0 farm -C farm builds make --json
    equal "$(cat "$(field '.[0].folder')/value") $(wc -l <builds)" "$1 $2"
}

script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

test_variables_count_or_are_hidden() {
    project 'make -s; cat value'
    CFLAGS=-DVALUE=1 gives 1 1
    gives VALUE 2
    EXTRA=-DVALUE=2 BUILD_NUMBER=7 gives VALUE 2
    CFLAGS=-DVALUE=1 gives 1 2
    rm -r farm/.farm
    EXTRA=-DVALUE=2 gives VALUE 3

    project 'make -s; cat value' 'pass_env = "EXTRA"'
    EXTRA=-DVALUE=2 gives 2 4
    project 'echo ${NAMED:-unset}'
    NAMED=3 gives 3 5
    gives unset 6
}

test_passed_values_stay_out_of_the_log() {
    project 'env; echo $NAMED' 'pass_env = "PASSED"'
    PASSED=first-secret NAMED=second-secret OTHER=third-secret expect 0 farm -C farm builds make
    expect 0 farm -C farm builds log
    contains out 'PASSED=*'
    lacks out -secret
}

test_an_incremental_tree_keeps_no_objects_of_other_settings() {
    project 'make -s; cat value' 'incremental = true'
    CFLAGS=-DVALUE=1 gives 1 1
    gives VALUE 2
}

test_scripts_beside_farm_toml() {
    project '"$FARM_PROJECT"/build.sh'
    mkdir farm/parts elsewhere
    script farm/build.sh 'for part in "${0%/*}"/parts/*; do . "$part"; done; echo $value'
    echo value=1 >farm/parts/a
    gives 1 1
    touch farm/notes farm/build.sh
    echo '# A comment.' >>farm/farm.toml
    gives 1 1
    echo value=2 >farm/parts/a
    gives 2 2
    echo value=3 >elsewhere/b
    ln -s ../../elsewhere/b farm/parts
    gives 3 3
    echo value=4 >elsewhere/b
    gives 4 4
    rm farm/parts/b
    echo value=1 >farm/parts/a
    gives 1 4
}

test_a_script_that_only_the_commit_names() {
    project 'sh ci.sh'
    echo '. "$FARM_PROJECT/local.sh"' >vm/ci.sh
    git -C vm add ci.sh
    git -C vm commit -qm two
    echo 'echo 1' >farm/local.sh
    gives 1 1
    echo 'echo 2' >farm/local.sh
    gives 2 2
}

test_a_script_that_is_edited_during_the_build() {
    project '. $FARM_PROJECT/part; echo value=2 >$FARM_PROJECT/part; echo $value'
    echo value=1 >farm/part
    gives 1 1
    gives 2 2
}

test_compilers_and_other_programs() {
    project 'make -s; cat value'
    mkdir bin other
    gives VALUE 1
    PATH=$PWD/bin:$PATH
    gives VALUE 1
    script bin/x86_64-linux-gnu-gcc 'generate'
    script bin/generate 'echo 1'
    gives 1 2
    script bin/generate 'echo 2'
    gives 2 3
    script other/generate 'echo 3'
    PATH=$PWD/other:$PATH gives 3 4
}

test_a_header_that_is_installed_and_then_edited() {
    mkdir include
    project "\$FARM_CC -I$PWD/include -include extra.h -E -P value.c"
    expect 3 farm -C farm builds make
    echo '#define VALUE 1' >include/extra.h
    gives 1 2
    echo '#define VALUE 2' >include/extra.h
    gives 2 3
}

test_other_failures_are_tried_again_once_something_is_installed() {
    mkdir bin
    PATH=$PWD/bin:$PATH
    project 'command -v tool >/dev/null || exit 1; tool'
    expect 3 farm -C farm builds make
    expect 3 farm -C farm builds make
    equal "$(wc -l <builds)" 1
    script bin/tool 'echo 1'
    gives 1 2
}

test_a_running_farm_tries_again_too() {
    mkdir bin
    PATH=$PWD/bin:$PATH
    project 'command -v tool >/dev/null || exit 1; tool' '[bisect]' 'auto = false'
    cd farm
    start_farm run --no-chaos
    eventually grep -q 'failed with status 1' run.err
    script ../bin/tool 'echo 1'
    eventually is_true 'SELECT total(passed) FROM counts'
}

run_cases
