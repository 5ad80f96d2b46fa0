#!/usr/bin/env bash
# Goes just past each limit on farm.toml, results files, archives and builds.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# repeat COUNT FORMAT: %g in FORMAT counts from 1.
repeat() { seq -f "$2" -s '' "$1"; }
copies() { head -n "$1" <(yes -- "$2") | tr -d '\n'; }

# refused MESSAGE: a farm.toml made of standard input and one test is refused with that message.
refused() {
    cat - <(printf '\n[[test]]\ncommand = "true"\n') >farm.toml
    expect 2 capped farm plan
    contains err farm.toml:
    contains err "$1"
}

test_size_and_nesting_of_farm_toml() {
    truncate -s $((4 * 1024 * 1024 + 1)) farm.toml
    expect 2 capped farm plan
    contains err "farm.toml is larger than the limit of 4.0 MiB"
    ln -sf /dev/zero farm.toml
    expect 2 capped farm plan
    contains err "farm.toml is larger than the limit"
    rm farm.toml
    refused "a key may have at most 32 parts" <<<"$(copies 32 a.)a = 1"
    refused "maximum nested value depth of 32" <<<"a = $(copies 33 '[')$(copies 33 ']')"
}

test_counts_in_farm_toml() {
    local most="may have at most 1000"
    refused "'config' $most" <<<"config = { $(repeat 1000 'c%g = {}, ') last = {} }"
    refused "'flavour' $most" <<<"flavour = { $(repeat 1000 'f%g = {}, ') last = {} }"
    refused "'image' $most" <<<"image = { $(repeat 1000 'i%g = {}, ') last = {} }"
    refused "'vars' $most" <<<"vars = { $(repeat 1000 'v%g = 1, ') last = 1 }"
    refused "'env' $most" <<<"defaults.env = { $(repeat 1000 'V%g = 1, ') LAST = 1 }"
    refused "'configs' $most" <<<"matrix.configs = [$(copies 1001 '"normal",')]"
    refused "'flavours' $most" <<<"matrix.flavours = [$(repeat 1001 '"f%g",')]"
    refused "'exclude' $most" <<<"matrix.exclude = [$(copies 1001 '{ arch = "arm" },')]"
    refused "'packages' $most" <<<"image.packages = [$(repeat 1001 '"p%g",')]"
    refused "'fail_patterns' $most" <<<"defaults.fail_patterns = [$(repeat 1001 '"p%g",')]"
    refused "at most 64 others" <<<"config = { $(repeat 64 'c%g = {}, ') all.extends = [$(repeat 64 '"c%g",')] }"
    refused "from 1 to 1024 bytes" <<<"[config.$(copies 1025 n)]"
}

test_growth_of_farm_toml() {
    local var
    var="vars.big = '$(copies 65536 x)'"
    refused "{more} is longer than 65536 bytes" <<<"$var"$'\nvars.more = "{big}x"'
    refused "add more than 1048576 bytes to 'more'" <<<"$var"$'\n'"vars.more = '$(copies 500000 '{big}')'"
    refused "add more than 1048576 bytes to 'files'" <<<"$var"$'\n'"defaults.files = [$(copies 17 '"{big}",')]"
    refused "has more than 4000000 cells" <<END
config = { $(repeat 998 'c%g = {}, ') last = {} }
matrix = { archs = "x86-64", flavours = [$(repeat 1000 '"f%g",')] }
$(repeat 4 $'[[test]]\ncommand = "t%g"\n')
END
}

test_steps_and_repositories() {
    refused "the limit is 64 build steps" <<END
project.repo = "."
build.step = [$(repeat 65 '{ name = "s%g", command = "true" },')]
END
    refused "the limit is 32 repositories" <<END
project.repo = "."
build.command = "true"
repo = [$(repeat 32 '{ name = "r%g", repo = "." },')]
END
}

# not_imported FILE MESSAGE
not_imported() {
    expect 3 capped farm import --arch x86-64 "$1"
    contains out "$2"
}

test_results_files() {
    truncate -s $((256 * 1024 * 1024 + 1)) large.xml
    not_imported large.xml "large.xml is larger than the limit of 256.0 MiB"
    copies 257 '<testsuite>' >deep.xml
    not_imported deep.xml "deep.xml:1:2828: elements nest more than 256 deep"
    head -n 1000001 <(yes ok) >many.tap
    not_imported many.tap "many.tap:1000001: there are more than 1000000 cases"
    { echo '<testsuite>' && head -n 1000001 <(yes '<testcase/>'); } >many.xml
    not_imported many.xml "there are more than 1000000 cases"
}

# project BUILD-COMMAND
project() {
    git init -q .
    git commit -q --allow-empty -m first
    printf '%s\n' 'project.repo = "."' "build.command = '$1'" 'matrix.archs = "x86-64"' \
        'test.command = "true"' >farm.toml
}

test_an_archive() {
    project true
    truncate -s 257G hole
    tar -cSf build.tar hole
    expect 2 capped farm builds add HEAD build.tar
    contains err "build.tar unpacks to more than the limit of 256.0 GiB, at hole"
}

test_folders_in_an_image() {
    mkdir -p "usr/$(copies 256 d/)"
    tar -cf root.tar usr
    printf '%s\n' 'image.tarball = "root.tar"' 'test.command = "true"' >farm.toml
    FARM_CACHE=$PWD/cache expect 2 capped farm run --runs 1 --engine native
    contains err "the image has folders more than 256 deep"
}

test_a_build_that_floods_its_log() {
    project 'yes | head -c 65M; echo "error: the cause"; exit 1'
    expect 3 capped farm builds make --json
    holds '.[0].problem | endswith("error: the cause")'
    tail -c 5000 "$(jq -r '.[0].log' out)" >end
    contains end "the output passed the limit of 64 MiB"
    contains end "error: the cause"
    [ "$(stat -c %s "$(jq -r '.[0].log' out)")" -lt $((65 << 20)) ] || fail "the log was not cut"
}

run_cases
