# shellcheck shell=bash disable=SC2154
# link-qemu OBJECTS TARGET...: links what compile-qemu.sh left with the C files in ./hooks. Each
# function __wrap_NAME there takes the calls that QEMU makes to NAME from its other files.
objects=$1
shift
shopt -s nullglob
read -ra glib < <(pkg-config --cflags --libs glib-2.0 gmodule-2.0 zlib)

for target; do
    mkdir "$scratch/$target"
    for source in hooks/*.c; do
        cc -std=gnu17 -O2 -g -fPIE -D_GNU_SOURCE "-DFARM_GUEST_${target^^}" "${glib[@]}" \
            -c "$source" -o "$scratch/$target/${source##*/}.o"
    done
    hooks=("$scratch/$target"/*.o)
    mapfile -t wraps < <(for hook in "${hooks[@]}"; do nm --defined-only "$hook"; done |
        sed -n 's/.* T __wrap_/-Wl,--wrap=/p')
    cc -pie -o "qemu-$target" "${hooks[@]}" "${wraps[@]}" \
        -Wl,--whole-archive "$objects/$target.a" -Wl,--no-whole-archive "$objects/util.a" \
        -Xlinker --dynamic-list="$objects/qemu-plugin.symbols" '-Wl,--export-dynamic-symbol=farm_*' \
        -Wl,--as-needed,-z,relro,-z,now "${glib[@]}" -lm -pthread
done
rm -rf hooks

# The x86-32 vDSO, which QEMU's source holds ready-made, puts both kinds of signal frame 4 bytes too
# high in its unwind table, so pthread_cancel() crashes. This takes 4 from each DW_CFA_def_cfa.
sed -i -e 's/\x0c\x04\x44\(\x88\x01\x80\x04\x81\x05\x82\x06\)/\x0c\x04\x40\1/' \
    -e 's/\x42\x0e\x40\x47\x0e\xe0\x01/\x42\x0e\x3c\x47\x0e\xdc\x01/' qemu-i386
