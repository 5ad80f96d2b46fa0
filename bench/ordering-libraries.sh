#!/usr/bin/env bash
# Weak memory ordering in real libraries. Each is hunted as Debian builds it, which must not fail, and
# then with one barrier taken out of its source. Downloads the packages and their source.
#   LIBRARIES='liburcu ck mimalloc glibc'    ARCH=aarch64 or arm32
#   CONTROL=1000  runs of each intact one    HUNTS=3  of each broken one    FOR=10m  the longest hunt
# shellcheck source=../tests/support/lib.sh
. "$(dirname "$0")/../tests/support/lib.sh"
# shellcheck source=../tests/support/toy.sh
. "$(dirname "$0")/../tests/support/toy.sh"
: "${LIBRARIES:=liburcu ck mimalloc glibc}" "${ARCH:=aarch64}" "${CONTROL:=1000}" "${HUNTS:=3}" "${FOR:=10m}"
export FARM_TEST_TIMEOUT=7200
declare -A debian=([aarch64]=arm64 [arm32]=armhf)
work=${KEEP:-$(mktemp -d)}
[ -n "${KEEP:-}" ] || trap 'rm -rf "$work"' EXIT
cd "$work"

[ -d usr ] || cat "$FARM_SOURCE/images/data/scripts/common.sh" - <<END | bash
start_private_apt bookworm ${debian[$ARCH]} deb deb-src
private_apt download liburcu-dev libck-dev
for package in *.deb; do dpkg-deb -x "\$package" .; done
private_apt source --download-only --only-source liburcu ck mimalloc
for name in liburcu ck mimalloc; do dpkg-source --no-check -x "\$name"_*.dsc "\$name" >/dev/null; done
END

# build PROGRAM WORD...: what comes before a library takes the place of its member.
build() {
    compile "$ARCH" -O2 -w -Iusr/include -I usr/include/*-linux-* -L usr/lib/*-linux-* \
        "$FARM_SOURCE/bench/ordering/$1.c" "${@:2}" -o stress
}

# without FILE SCRIPT: prints the name of a copy of FILE that sed has changed.
without() {
    sed "$2" "$1" >"${1%.c}-broken.c"
    cmp -s "$1" "${1%.c}-broken.c" && fail "$1 has changed"
    echo "${1%.c}-broken.c"
}

# Each is given `broken`, or nothing.
build_liburcu() {
    build rcu ${1:+"$(without liburcu/src/urcu-pointer.c '/^void \*rcu_set_pointer_sym/,/^}/s/cmm_wmb();/cmm_barrier();/')"} \
        -Iliburcu/include -l:liburcu-cds.a -l:liburcu-memb.a -l:liburcu-common.a
}

build_ck() {
    build kit ${1:+"$(without ck/src/ck_hs.c '/^ck_hs_grow/,/^}/s/ck_pr_fence_store();/ck_pr_barrier();/')"} -l:libck.a
}

build_mimalloc() {
    local source=mimalloc/src/static.c
    if [ $# -gt 0 ]; then
        without mimalloc/src/alloc.c \
            's/mi_atomic_cas_weak_release(\(&page->xthread_free, &tfree, tfreex\))/mi_atomic_cas_weak(\1, mi_memory_order(relaxed), mi_memory_order(relaxed))/' >/dev/null
        source=$(without "$source" 's/"alloc.c"/"alloc-broken.c"/')
    fi
    build handover "$source" -DMI_DEBUG=0 -DMI_MALLOC_OVERRIDE -Imimalloc/include -latomic
}

build_glibc() { [ $# = 0 ] && build handover; }

# hunt LABEL OPTION...
hunt() {
    rm -rf .farm
    expect '[01]' farm hunt --json -j 1 --timeout 20s "${@:2}" -- ./stress
    jq -r --arg name "$1" '"\($name): \(.failed) failures in \(.runs) runs, \(.cpu_seconds | round) s of CPU"' out
    json_is_true '.failed == 0' || farm show --json 1 | jq -r '"  " + (.race.missing_barrier // .title)'
}

for library in $LIBRARIES; do
    [ "$CONTROL" = 0 ] || { "build_$library" && hunt "$library, intact" --runs "$CONTROL"; }
    if [ "$HUNTS" = 0 ] || ! "build_$library" broken; then continue; fi
    for _ in $(seq "$HUNTS"); do hunt "$library, less a barrier" --for "$FOR"; done
done
