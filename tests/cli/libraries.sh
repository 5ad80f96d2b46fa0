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

# version NAME STATEMENT [LINK-OPTION...]: NAME/bin/main, whose library NAME/lib/libwork.so does that.
version() {
    mkdir -p "$1/bin" "$1/lib" farm
    echo "int work(void) { $2; }" >work.c
    echo 'int work(void); int main(void) { return work(); }' >main.c
    compile x86-64 -shared -fPIC work.c -o "$1/lib/libwork.so"
    compile x86-64 main.c -o "$1/bin/main" "-L$1/lib" -lwork "${@:3}"
}

verifies() { expect "$1" farm -C farm verify 1 --confidence 0.9 --build "$PWD/$2" "${@:3}"; }

test_verify_takes_the_libraries_of_the_new_build() {
    version old '__builtin_trap()' "-Wl,-rpath,\$ORIGIN/../lib"
    version new 'return 0' "-Wl,-rpath,$PWD/new/elsewhere"
    mv new/lib new/elsewhere
    expect 1 farm -C farm hunt --runs 1 --no-chaos -- ../old/bin/main
    verifies 0 new/bin/main --json
    holds '.changed_binaries == ["libwork.so", "main"]'

    cp -r old copy
    verifies 1 copy/bin
    contains out "No binary differs from the control's"
    cp new/elsewhere/libwork.so copy/lib
    verifies 0 copy/bin
    contains out "Binaries that differ from the control's: libwork.so"
}

test_verify_replaces_the_program_and_not_its_wrapper() {
    mkdir old new farm
    echo 'int main(int argc, char **argv) { if (argc == 1) __builtin_trap(); }' >bad.c
    compile x86-64 bad.c -o old/main
    compile x86-64 bad.c -O0 -o new/main
    expect 1 farm -C farm hunt --arch x86-64 --runs 1 --no-chaos -- timeout 60 ../old/main
    verifies 1 new/main
    echo 'int main(void) { return 0; }' | compile x86-64 -xc - -o new/main
    verifies 0 new --json
    holds '.changed_binaries == ["main"]'

    rm -r farm/.farm
    expect 1 farm -C farm hunt --arch x86-64 --runs 1 --no-chaos -- sh -c '../old/main | cat'
    verifies 2 new/main
    contains err 'shell command'
}

test_verify_does_not_keep_the_library_beside_the_old_program() {
    version old '__builtin_trap()'
    version beside 'return 0'
    version linked 'return 0' "-Wl,-rpath,\$ORIGIN/../lib"
    mv old/lib/* old/bin
    mv beside/lib/* beside/bin
    expect 1 farm -C farm hunt --runs 1 --no-chaos -- ../old/bin/main
    verifies 0 beside/bin/main
    verifies 0 linked/bin/main
}

run_cases
