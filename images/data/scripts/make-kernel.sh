# shellcheck shell=bash disable=SC2154
# make-kernel DEBIAN-ARCH FLAVOUR: leaves Debian's kernel as ./vmlinux, and in ./modules those that
# our machines need, named so that they sort in the order of loading.
modules=(virtio virtio_ring virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_mmio
    virtio_console netfs fscache 9pnet 9pnet_virtio 9p overlay)
out=$PWD
cd "$scratch" || exit

progress "downloading"
start_private_apt bookworm "$1" deb
# The package of this name only depends on the current kernel. We want none of what that one needs.
private_apt download "linux-image-$2"
package=$(dpkg-deb -f linux-image-*.deb Depends | grep -oE '^linux-image-[^ ,]+')
private_apt download "$package"

progress "unpacking"
mkdir all "$out/modules"
dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x -C all --wildcards '*/vmlinuz-*' '*/virtio*' \
    '*/9p*' '*/kernel/fs/netfs/*' '*/kernel/fs/fscache/*' '*/kernel/fs/overlayfs/*'
mv all/boot/vmlinuz-* packed
if [[ $1 = arm* ]]; then
    mv packed "$out/vmlinux"
else # Unpacking itself is half of an emulated boot, and QEMU can start the bare x86 kernel.
    start=$(grep -abo -m 1 $'\xfd7zXZ' packed | sed -n '1s/:.*//p')
    { head -c "$start" >/dev/null && xz -d --single-stream; } <packed >"$out/vmlinux"
fi
for i in "${!modules[@]}"; do # One that is missing is built in.
    find all -name "${modules[i]}.ko" -exec mv {} "$out/modules/$((10 + i))-${modules[i]}.ko" \;
done
