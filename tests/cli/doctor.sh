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

test_missing_gpgv_is_not_blamed_on_the_mirror() {
    mkdir -p bin mirror/dists/{bookworm,trixie}
    touch mirror/dists/{bookworm,trixie}/InRelease
    ln -s /usr/bin/* bin
    rm bin/gpgv
    PATH=$PWD/bin FARM_CACHE=$PWD/cache FARM_MIRROR=copy://$PWD/mirror expect 3 farm setup
    contains err 'apt-get install gpgv'
    lacks err 'not signed'
}

with_mounts() { in_namespace "$1" --map-root-user --mount; }

# shellcheck disable=SC2317
download_with_an_old_keyring() {
    download() { bash -c '. "$1"; eval "$2"; start_private_apt trixie amd64 deb; private_apt download meson' \
        - "$FARM_SOURCE/images/data/scripts/common.sh" "$1"; }
    mount --bind /usr/share/keyrings/debian-archive-{bullseye-automatic,keyring}.gpg
    expect 0 download :
    equal "$(find . -name 'meson_*.deb' | wc -l)" 1
    expect 1 download "archive_key=$(printf '%040d' 0)"
    contains err 'is not signed by Debian'
    # Apt must check the fingerprint too, since it fetches the signature again.
    expect 100 download "archive_key=$(printf '%040d' 0); is_signed_by_archive_key() { true; }"
}
test_a_keyring_older_than_the_archives_keys_is_enough() { with_mounts download_with_an_old_keyring; }

# This only lists the candidates, and fetches nothing.
list_mirrors_on_ubuntu() {
    list() { bash -c '. "$1"; apt-get() { :; }; mirror_candidates' - "$FARM_SOURCE/images/data/scripts/common.sh"; }
    echo ID=debian >os-release
    mount --bind os-release /etc/os-release
    equal "$(list)" ''
    echo ID=ubuntu >os-release
    [[ $(list) =~ ^https?://[^/]*/debian/?$ ]] || fail "the candidates are '$(list)'"
}
test_ubuntu_needs_no_mirror_named() { with_mounts list_mirrors_on_ubuntu; }

advise_on_namespaces() {
    local fix='.checks[] | select(.name == "user namespaces").fix'
    echo 0 >/proc/sys/user/max_user_namespaces # Only this test's own namespace is affected.
    mount -t tmpfs none /proc/sys/kernel
    expect 0 farm doctor --json
    holds "$fix | test(\"max_user_namespaces\")"
    echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
    expect 0 farm doctor --json
    holds "$fix | test(\"doctor --apparmor-profile . sudo tee .* apparmor_parser -r\")"
}
test_apparmor_gets_its_own_advice() { with_mounts advise_on_namespaces; }

test_apparmor_profile_names_only_the_agent() {
    mkdir -p 'a "*/workers/agent'
    touch 'a "*/workers/agent/farm-agent'
    FARM_HELPERS=$PWD/'a "*' expect 0 farm doctor --apparmor-profile
    contains out '/a\040\042\052/workers/agent/farm-agent" flags=(unconfined) {'
    contains out '  userns,'
}

# A program for no processor stands for 32-bit code on a host that cannot run it.
test_32_bit_mode_is_tried_and_not_assumed() {
    local worker=(worker --controller http://unused.invalid --token-file missing --engine native --arch 'arm32,x86-32')
    if [ "$(uname -m)" = x86_64 ]; then
        expect 2 farm "${worker[@]}"
        contains err '--token-file: '
    fi
    mkdir -p helpers/images/probe
    head -c 18 "$FARM" | tee helpers/images/probe/farm-probe-{arm32,x86-32} >/dev/null
    chmod +x helpers/images/probe/*
    FARM_HELPERS=$PWD/helpers expect 2 farm "${worker[@]}"
    contains err 'leave nothing that this'
}

# Debian 12's own QEMU has both of the defects.
test_defective_emulators() {
    bash -c '. "$1"; start_private_apt bookworm "$(dpkg --print-architecture)" deb
        private_apt download qemu-user-static' - "$FARM_SOURCE/images/data/scripts/common.sh"
    dpkg-deb --fsys-tarfile qemu-user-static_*.deb |
        tar -x --transform=s/-static$// ./usr/bin/qemu-{i386,x86_64,aarch64}-static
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
