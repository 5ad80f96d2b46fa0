# shellcheck shell=bash
# What the examples' `prepare` scripts share. Each runs in its own folder, and writes to out/.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p out

# need PROGRAM PACKAGE...: installs the Debian packages unless the program is there.
need() {
    ! command -v "$1" >/dev/null || return 0
    local root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    echo "Installing ${*:2}" >&2
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${@:2}"
}

# native_library ARCH...: builds out/ARCH/libhandles.so.
native_library() {
    local -A triple=([arm32]=arm-linux-gnueabihf [x86-32]=i686-linux-gnu
        [x86-64]=x86_64-linux-gnu [aarch64]=aarch64-linux-gnu)
    local arch
    for arch; do
        need "${triple[$arch]}-gcc" "gcc-${triple[$arch]//_/-}"
        mkdir -p "out/$arch"
        "${triple[$arch]}-gcc" -O0 -g -shared -fPIC -nostdlib ../common/handles.c \
            -o "out/$arch/libhandles.so"
    done
}

# assembly OUTPUT MAIN-CLASS SOURCE...
assembly() {
    need mcs mono-mcs
    mcs -debug- -optimize -out:"$1" -main:"$2" "${@:3}"
}
