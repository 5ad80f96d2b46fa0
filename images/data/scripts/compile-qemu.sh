# shellcheck shell=bash disable=SC2154
# compile-qemu TARGET...: compiles user-mode QEMU from Debian 13's source package, with the
# patches in ./patches, and leaves what link-qemu.sh needs. Raise OBJECTS_VERSION in emulator_build.c
# when that changes.
out=$PWD
targets=("$@")
need build-essential command -v cc
need build-essential command -v make
need ninja-build command -v ninja
need dpkg-dev command -v dpkg-source
need patch command -v patch
need pkg-config command -v pkg-config
need libglib2.0-dev pkg-config --exists glib-2.0 gmodule-2.0 zlib
need python3-venv /usr/bin/python3 -c 'import ensurepip'
need python3-distlib /usr/bin/python3 -c 'import distlib'
require_needs
cd "$scratch" || exit

progress "downloading the source"
start_private_apt trixie "$(dpkg --print-architecture)" deb deb-src
private_apt source --download-only --only-source qemu
# QEMU 10 needs a newer Meson than Debian 12 has, and tomli before Python 3.11. All are pure Python.
private_apt download meson python3-pycotap python3-tomli
for package in *.deb; do dpkg-deb -x "$package" tools; done
dpkg-source --no-check -x qemu_*.dsc qemu >/dev/null # Apt has checked it against the signed index.

version=$(<qemu/VERSION)
source_changed() { die "Debian's QEMU $version is not the source that this version of farm is written for: $*"; }
[[ $version = 10.0.* ]] || source_changed "it needs 10.0"
for patch in "$out"/patches/*.patch; do
    patch --directory=qemu --strip=1 --fuzz=0 --forward --batch --quiet <"$patch" ||
        source_changed "${patch##*/} does not apply"
done
rm -r "$out/patches"

# The x86-32 vDSO, which the source holds ready-made, puts both kinds of signal frame 4 bytes too
# high in its unwind table, so pthread_cancel() crashes. This takes 4 from each DW_CFA_def_cfa.
/usr/bin/python3 - qemu/linux-user/i386/vdso.so <<'END' || source_changed "its x86-32 vDSO has changed"
import pathlib, sys
path: pathlib.Path = pathlib.Path(sys.argv[1])
vdso: bytes = path.read_bytes()
for old, new in ("0c04448801800481058206", "0c04408801800481058206"), ("420e40470ee001", "420e3c470edc01"):
    if vdso.count(bytes.fromhex(old)) != 1:
        sys.exit(1)
    vdso = vdso.replace(bytes.fromhex(old), bytes.fromhex(new))
path.write_bytes(vdso)
END

# The compiler, made quicker. Code that tests seldom run (vector extensions, the management protocol)
# is not worth optimising, and the hardening that QEMU wants for hostile guests only slows ours.
# Ubuntu's default _FORTIFY_SOURCE would rename calls that we hook, such as read to __read_chk. Every
# file starts with osdep.h, which is precompiled once for each set of options.
cat >tools/usr/bin/farm-cc <<'END'
#!/bin/bash
[[ $* = *" -MD "*.c ]] || exec cc "$@"
more=(-w -pipe -U_FORTIFY_SOURCE -fzero-call-used-regs=skip)
[[ $* != *-ftrivial-auto-var-init* ]] || more+=(-ftrivial-auto-var-init=uninitialized) # Not in GCC 11.
case ${!#} in
*mve* | */iwmmxt_helper.c | */m_helper.c | *sme* | qapi/* | */qapi/* | trace/*) more+=(-O0) ;;
*sve*) more+=(-O1) ;;
esac
options=()
for word; do
    [ "$word" != -MD ] || break
    options+=("$word")
done
headers=headers/$(cksum <<<"${options[*]} ${more[*]}" | tr ' ' -)
if mkdir "$headers" 2>/dev/null; then
    mkdir "$headers/qemu"
    cc "${options[@]}" "${more[@]}" -x c-header ../qemu/include/qemu/osdep.h -o "$headers/partial" &&
        mv "$headers/partial" "$headers/qemu/osdep.h.gch"
fi
exec cc -iquote "$headers" "$@" "${more[@]}"
END
chmod +x tools/usr/bin/farm-cc

progress "configuring"
export PATH=$PWD/tools/usr/bin:/usr/bin:/bin PYTHONPATH=$PWD/tools/usr/lib/python3/dist-packages
unset CFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH
mkdir build
cd build || exit
../qemu/configure --cc=farm-cc --python=/usr/bin/python3 --without-default-features --enable-plugins --enable-attr \
    --disable-download --disable-docs --disable-debug-info --disable-werror --disable-install-blobs \
    --disable-qom-cast-debug --disable-containers \
    --target-list="$(printf '%s-linux-user\n' "${targets[@]}" | paste -sd,)"
mkdir headers
NINJA_STATUS='progress: compiling, %p; ' ninja -j "$(nproc)" "${targets[@]/#/qemu-}" |
    sed -u '/^progress: /{s/;.*//; s/,  */, /}' | stdbuf -oL uniq

# The objects stay apart, since --wrap only redirects calls from one to another. Our own files are
# compiled with the options of QEMU's system calls, from a copy of this folder's headers.
for target in "${targets[@]}"; do
    calls=libqemu-$target-linux-user.a.p/linux-user_syscall.c.o
    cp "$calls" "$out/$target-syscall.o"
    ninja -t commands "qemu-$target" | tail -n 1 | tr ' ' '\n' | grep '\.o$' | grep -vxF "$calls" |
        xargs ar qc "$out/$target.a"
    ninja -t commands "$calls" | tail -n 1 | sed "s/^farm-cc //; s/ -MD .*//; s| $scratch/| ../|g" |
        xargs printf '%s\n' | grep -v '^-W\|^-fdiagnostics\|^-ftrivial\|^-fzero' >"$out/$target.options"
done
ar t libqemuutil.a | xargs ar qcs "$out/util.a"
cp plugins/qemu-plugin.symbols "$out"
cd "$scratch" || exit
find build qemu/{accel,common-user,gdbstub,host,include,linux-headers,linux-user,target/arm,target/i386,tcg} \
    \( -name '*.h' -o -name '*.h.inc' \) -xtype f -print0 | xargs -0 cp --parents --target-directory="$out"
cp -r --dereference build/linux-headers "$out/build"
