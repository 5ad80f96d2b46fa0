#!/usr/bin/env bash
# shellcheck source=../support/lib.sh
. "$(dirname "$0")/../support/lib.sh"

test_setup_is_quiet_when_ready() {
    farm setup
    expect 0 farm setup
    equal "$(cat out err)" ""
    expect 0 farm doctor --json
    holds '[.checks[] | select(.name == "emulator" and .state == "ok" and .plugins)] | length == 4'
    holds '[.checks[] | select(.name == "emulator").detail | split("; ")[1:][]] -
        ["mmap ignores MAP_32BIT (tolerated)"] == []'
}

test_doctor_builds_nothing() {
    FARM_CACHE=$PWD/cache expect 0 farm doctor
    contains out "not built yet"
    contains out "farm setup"
    [ ! -e cache ] || fail "doctor wrote to the cache"
}

test_a_mirror_that_is_not_debians_is_refused() {
    mkdir -p mirror/dists/{bookworm,trixie}
    echo "Origin: Debian" | tee mirror/dists/{bookworm,trixie}/InRelease >/dev/null
    FARM_CACHE=$PWD/cache FARM_MIRROR=copy://$PWD/mirror expect 3 farm setup
    contains err "is not signed by Debian"
    equal "$(find cache -name '*.partial')" ""
}

# Debian 12's own QEMU has both of the defects.
test_defective_emulators() {
    bash -c '. "$1"; start_private_apt bookworm "$(dpkg --print-architecture)" deb
        private_apt download qemu-user' - "$FARM_SOURCE/images/data/scripts/common.sh"
    dpkg-deb --fsys-tarfile qemu-user_*.deb | tar -x ./usr/bin/qemu-{i386,x86_64,aarch64}
    cat >farm.toml <<'END'
[project]
name = "t"
[qemu]
x86-32 = "usr/bin/qemu-i386"
x86-64 = "usr/bin/qemu-x86_64"
aarch64 = "usr/bin/qemu-aarch64"
arm32 = "usr/bin/qemu-i386"
[[test]]
name = "t"
command = ["true"]
END
    expect 0 farm doctor --json
    jq '[.checks[] | select(.name == "emulator")] | INDEX(.arch)' out >found
    holds '."x86-32" | .state == "broken" and (.detail | test("local storage"))' found
    holds '."x86-64" | .state == "broken" and (.detail | test("misaligned stack"))' found
    holds '.aarch64 | .defects == [] and .plugins == false' found
    holds '.arm32 | .state == "broken" and (.detail | test("needs a qemu-arm"))' found
    expect 3 farm run --arch x86-64 --runs 1
    contains err "misaligned stack"
}

run_cases
