#!/usr/bin/env bash
# Existing programs find their own libraries inside the sandbox.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# libraries ARCH: outer/libouter.so needs inner/libinner.so. Both are outside the farm's folder.
libraries() {
    mkdir -p inner outer program farm
    echo 'int inner(void) { return 0; }' >inner.c
    echo 'int inner(void); int outer(void) { return inner(); }' >outer.c
    echo 'int outer(void); int main(void) { return outer(); }' >main.c
    compile "$1" -shared -fPIC inner.c -o inner/libinner.so
    compile "$1" -shared -fPIC outer.c -o outer/libouter.so -Linner -linner "-Wl,-rpath,$PWD/inner"
}

passes() { expect 0 farm -C farm hunt --runs 1 --no-chaos "$@"; }

test_run_paths_are_followed() {
    for arch in arm32 x86-64; do
        libraries "$arch"
        compile "$arch" main.c -o program/main -Louter -louter -Wl,-rpath-link,inner \
            "-Wl,-rpath,/nowhere:\$ORIGIN/../outer"
        passes -- ../program/main
    done
}

test_without_a_run_path() {
    libraries aarch64
    compile aarch64 main.c -o program/main -Louter -louter -Wl,-rpath-link,inner
    expect 3 farm -C farm hunt --runs 1 --no-chaos -- ../program/main
    contains err libouter.so
    passes -e LD_LIBRARY_PATH=../outer -- ../program/main
    LD_LIBRARY_PATH=$PWD/outer passes -e LD_LIBRARY_PATH -- ../program/main
    mv program/main outer
    passes -- ../outer/main
}

run_cases
