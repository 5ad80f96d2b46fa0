#!/usr/bin/env bash
# A QEMU source package other than the one that farm is written for stops the emulator's build.
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

# compile_qemu: runs the script as farm does, but its download gives the folder ./package.
compile_qemu() {
    local scripts=$FARM_SOURCE/images/data/scripts
    mkdir -p work
    cp -r "$FARM_SOURCE/images/data/qemu/patches" work
    cat "$scripts/common.sh" - "$scripts/compile-qemu.sh" >script <<END
start_private_apt() { :; }
private_apt() { :; }
dpkg-deb() { :; }
dpkg-source() { cp -r '$PWD/package' qemu; }
END
    (cd work && bash ../script x86_64)
}

test_another_version() {
    mkdir package
    echo 10.1.0 >package/VERSION
    expect 1 compile_qemu
    contains err "Debian's QEMU 10.1.0 is not the source that this version of farm is written for: it needs 10.0"
}

test_a_file_that_a_patch_does_not_fit() {
    mkdir -p package/accel/tcg
    echo 10.0.99 >package/VERSION
    echo 'int rewritten;' | tee package/accel/tcg/{cpu-exec,translate-all}.c >/dev/null
    expect 1 compile_qemu
    contains err 'is written for: 1-count-instructions.patch does not apply'
}

run_cases
