#!/usr/bin/env bash
# A test's scripts and data come from the commit under test, whatever the checkout holds.
# shellcheck disable=SC2016
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"
# shellcheck source=../support/toy.sh
. "$(dirname "$0")/../support/toy.sh"
# shellcheck source=../support/remote.sh
. "$(dirname "$0")/../support/remote.sh"

commit() {
    git add "${@:2}"
    git commit -qm "$1"
    git tag "$1"
}

# The commits `good`, `broken` and `later`, in this folder. `check FILE` aborts unless FILE says
# "good"; with no FILE it reads data.txt from the folder that it was built in.
history() {
    git init -q -b main .
    cat >check.c <<'END'
#include <assert.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    FILE *file = fopen(argc > 1 ? argv[1] : SOURCE "/data.txt", "r");
    assert(file && fgetc(file) == 'g');
}
END
    echo good >data.txt
    commit good check.c data.txt
    echo bad >data.txt
    commit broken data.txt
    echo >later
    commit later later
}

# configure REPO TEST-KEY...
configure() {
    cat >farm.toml <<END
project.repo = "$1"
build.command = '\$FARM_CC -g -DSOURCE=\"\$PWD\" check.c -o \$FARM_OUT/check'
bisect.auto = false
matrix.archs = "x86-64"
[[test]]
name = "t"
END
    printf '%s\n' "${@:2}" >>farm.toml
}

runs() { expect "$1" farm run --runs 1 --no-chaos --fail-on any "${@:2}"; }

only_good_passes() {
    runs 0 --rev good
    runs 1 --rev broken
}

test_every_command_uses_the_commits_data() {
    history
    configure . 'command = ["{build}/check", "data.txt"]'
    runs 0 --rev good
    echo good >data.txt
    git diff >fix.diff
    runs 1
    expect 1 farm repro 1 --runs 1
    git checkout -q data.txt
    expect 0 farm bisect 1 --json
    holds ".verdict == \"found\" and (.culprit | tostring | contains(\"$(git rev-parse broken)\"))"
    expect 0 farm verify 1 --patch fix.diff --confidence 0.9

    # The snapshots are made again once they have been swept away.
    echo good >data.txt
    rm -r .farm/builds .farm/trees
    expect 1 farm repro 1 --runs 1
}

test_bisect_finds_a_commit_that_changes_no_build() {
    history
    configure . 'command = ["{build}/check"]'
    sed -i '1a build.paths = "*.c"' farm.toml
    runs 1
    expect 0 farm bisect 1
    contains out "$(git rev-parse --short broken)"
    expect 0 farm bisect 1 --path check.c
    contains out "$(git rev-parse --short broken)"
}

test_every_way_to_name_a_file() {
    history
    configure . 'command = ["{build}/check"]'
    only_good_passes
    runs 0 --rev good
    configure . 'command = "cd {source} && {build}/check data.txt"'
    only_good_passes
    configure . "command = '{build}/check $PWD/data.txt'"
    only_good_passes
}

test_every_place_of_farm_toml() {
    mkdir 'a project'
    cd 'a project'
    history
    mkdir ci
    cd ci
    configure .. 'command = ["{build}/check", "../data.txt"]'
    only_good_passes
    cd ../..
    configure 'a project' 'command = ["{build}/check", "a project/data.txt"]'
    only_good_passes
    git clone -q 'a project' clone
    cd clone
    configure "file://$OLDPWD/a project" 'command = ["{build}/check", "data.txt"]'
    only_good_passes
}

without_user_namespaces() {
    echo 0 >/proc/sys/user/max_user_namespaces
    test_every_place_of_farm_toml
    contains err 'running without a sandbox'
}

test_without_a_sandbox() { in_namespace without_user_namespaces --user --map-root-user; }

baked_path_without_user_namespaces() {
    echo 0 >/proc/sys/user/max_user_namespaces
    history
    configure . 'command = ["{build}/check"]'
    runs 1 --rev broken
    runs 0 --rev good
    runs 3 --rev broken
    cat out err >both
    contains both 'user namespaces'
    contains both 'give the test {source}'
    runs 0 --rev good
}

test_a_baked_path_without_a_sandbox() { in_namespace baked_path_without_user_namespaces --user --map-root-user; }

test_globs_find_the_commits_tests_and_untracked_ones() {
    history
    mkdir tests
    echo good | tee tests/old.in >tests/kept.in
    commit first tests
    git mv tests/old.in tests/new.in
    commit second tests
    echo good >tests/untracked.in
    configure . 'glob = "tests/*.in"' 'command = ["{build}/check", "{file}"]'
    runs 0 --rev first --test t/old.in
    expect 0 farm plan --rev first --json
    holds '[.cells[].test] == ["t/kept.in", "t/old.in", "t/untracked.in"]'
}

test_untracked_files_keep_working() {
    history
    mkdir small large
    echo good | tee small/in large/in >written
    seq 2100 | (cd large && xargs touch)
    echo 'small/' >.gitignore
    ln -s small/in link
    configure . 'command = "for f in small/in large/in link written; do {build}/check $f || exit; done; echo bad >written"'
    runs 0
    equal "$(cat written)" good
    equal "$(stat -c %h large/in)" 1
    sed -i s/good/bad/ small/in
    runs 1
}

test_a_build_takes_tracked_scripts_from_the_commit() {
    history
    echo 'cp data.txt $FARM_OUT' >build.sh
    commit scripted build.sh
    echo 'echo good >$FARM_OUT/data.txt' >build.sh
    configure . 'command = ["{build}/check", "{build}/data.txt"]'
    sed -i "s|^build.command = '|&sh \"\$FARM_PROJECT\"/build.sh; |" farm.toml
    runs 1
    runs 0 --rev later # It lacks the script, so the checkout's is used.
}

test_a_step_for_tests_has_the_source_of_its_own_commit() {
    history
    configure . 'command = ["{build}/check"]'
    sed -i -E 's/^build.command = (.*)/build.step = [{ name = "tests", revision = "good", command = \1 }, { name = "vm", command = "true" }]/' farm.toml
    runs 0
}

test_an_image_beside_farm_toml_is_left_alone() {
    history
    tar cf root.tar check.c
    configure . 'command = "true"' 'image = "root.tar"'
    local changed
    changed=$(stat -c %z root.tar)
    expect 0 farm builds make
    equal "$(stat -c %z root.tar)" "$changed"
}

test_commits_share_their_unchanged_files() {
    history
    configure . 'command = "true"'
    expect 0 farm builds make good
    expect 0 farm builds make broken
    equal "$(stat -c %i .farm/builds/*/out/check.c | uniq | wc -l)" 1
    equal "$(stat -c %i .farm/builds/*/out/data.txt | sort -u | wc -l)" 2
}

test_a_worker_gets_the_commits_files() {
    history
    echo good >untracked
    configure . 'command = "{build}/check && {build}/check data.txt && {build}/check {source}/data.txt && {build}/check untracked"'
    start_controller --rev good --runs 2 --no-chaos --fail-on any
    start_worker one
    await_farm 0
    is_true 'SELECT total(passed) FROM counts'
}

run_cases
