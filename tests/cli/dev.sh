#!/usr/bin/env bash
# ./dev, on a copy whose project is one C file, and with stand-ins for the package manager.
# shellcheck disable=SC2016
source "$(dirname "$0")/../support/lib.sh"

# stand_in PROGRAM SCRIPT
stand_in() {
    printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# small_project DEBIAN-ARCH: on such a host, with no package installed.
small_project() {
    mkdir -p bin project/scripts
    cp "$FARM_SOURCE/dev" project
    cp -r "$FARM_SOURCE"/scripts/{packages,quietly} project/scripts
    echo "project('farm', 'c')"$'\n'"executable('farm', 'main.c')" >project/meson.build
    echo 'int main(void) { return 0; }' >project/main.c
    stand_in dpkg "echo $1"
    stand_in dpkg-query true
    stand_in unpack-debian true
    mv bin/unpack-debian project/scripts
    stand_in sudo 'exec "$@"'
    stand_in apt-get "echo Unpacking; printf '%s\n' \"\$@\" >>$PWD/asked"
    PATH=$PWD/bin:$PATH
    unset BUILD MESON_OPTIONS
}

test_build_shows_its_log_only_on_failure() {
    small_project amd64
    expect 0 project/dev build
    lacks err Unpacking
    lacks err main.c.o
    contains err Compiling

    echo 'int broken = undeclared;' >>project/main.c
    expect 1 project/dev build
    contains err undeclared
    expect 1 project/dev compile
    contains err undeclared

    stand_in apt-get 'echo "E: no such package"; exit 100'
    expect 100 project/dev build
    contains err 'E: no such package'
}

test_a_package_that_another_provides_is_not_installed_again() {
    small_project amd64
    stand_in dpkg-query 'echo "installed pkgconf,other (= 1), pkg-config (= 1)"; echo "config-files jq,"'
    expect 0 project/dev build
    equal "$(grep -x 'pkg-config\|jq' asked)" jq
}

# Debian has no cross compiler for the host's own architecture.
test_each_host_gets_the_other_compilers() {
    small_project arm64
    expect 0 project/dev build
    equal "$(grep ^gcc- asked | sort | xargs)" 'gcc-arm-linux-gnueabihf gcc-i686-linux-gnu gcc-x86-64-linux-gnu'
    rm asked
    stand_in dpkg 'echo amd64'
    expect 0 project/dev build
    equal "$(grep ^gcc- asked | sort | xargs)" 'gcc-aarch64-linux-gnu gcc-arm-linux-gnueabihf gcc-i686-linux-gnu'
}

run_cases
