# shellcheck shell=bash disable=SC2034
# What make-deb and make-emulator-deb share. Their argument is a build tree, and they put a package's
# files under $root.
set -euo pipefail
umask 022
project=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/package
mkdir -p "$root/DEBIAN"

# libraries_of PROGRAM...: the packages that they link to, as a value for Depends.
libraries_of() {
    touch "$work/debian/control"
    (cd "$work" && dpkg-shlibdeps -O "$@" 2>/dev/null) | sed 's/^shlibs:Depends=//'
}

# pack NAME: makes the package, and prints its path. Reads the rest of its control file.
pack() {
    local version architecture
    version=$("$build/farm" --version | cut -d' ' -f2)
    architecture=$(dpkg --print-architecture)
    cat >"$root/DEBIAN/control" <<END
Package: $1
Version: $version
Architecture: $architecture
Maintainer: The farm authors <farm@example.invalid>
Section: devel
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f1)
$(cat)
END
    dpkg-deb --root-owner-group -Zzstd -z9 --build "$root" "$build/$1_${version}_$architecture.deb" >/dev/null
    echo "$build/$1_${version}_$architecture.deb"
}
