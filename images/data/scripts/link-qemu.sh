# shellcheck shell=bash disable=SC2154
# link-qemu OBJECTS TARGET...: links what compile-qemu.sh left with the C files in ./hooks. Each
# function __wrap_NAME there takes the calls that QEMU makes to NAME from its other files. Each
# function guest_call_NAME takes only those that it makes for the guest's system calls, and comes first.
objects=$1
shift
out=$PWD
read -ra glib < <(pkg-config --libs glib-2.0 gmodule-2.0 zlib)

# defined PREFIX OBJECT...: the rest of the name of each function whose name starts so.
defined() { nm --defined-only "${@:2}" | sed -n "s/.* T $1//p"; }

link_target() {
    local target=$1 folder=$scratch/$1 source options hooks wraps
    mapfile -t options <"$objects/$target.options"
    options+=(-U_FORTIFY_SOURCE -Wall -Werror=implicit-function-declaration -Werror=incompatible-pointer-types
        -Werror=int-conversion -Werror=missing-declarations)
    cp -r "$out/hooks" "$folder"
    cd "$objects/build" || exit # The options name folders from here.
    cc "${options[@]}" -x c-header "$folder/guest.h" -o "$folder/guest.h.gch"
    for source in "$folder"/*.c; do cc "${options[@]}" -c "$source" -o "$source.o"; done

    hooks=("$folder"/*.o)
    mapfile -t wraps < <(defined __wrap_ "${hooks[@]}" | sed 's/^/-Wl,--wrap=/')
    defined '\(__wrap_\|guest_call_\)' "${hooks[@]}" >>"$scratch/hooked"
    defined guest_call_ "${hooks[@]}" | sed 's/.*/& guest_call_&/' >"$folder/renames"
    echo '# It must not be empty.' >>"$folder/renames"
    objcopy --redefine-syms="$folder/renames" "$objects/$target-syscall.o" "$folder/syscall.o"
    cc -pie -o "$out/qemu-$target" "${hooks[@]}" "${wraps[@]}" "$folder/syscall.o" \
        -Wl,--whole-archive "$objects/$target.a" -Wl,--no-whole-archive "$objects/util.a" \
        -Xlinker --dynamic-list="$objects/qemu-plugin.symbols" '-Wl,--export-dynamic-symbol=farm_*' \
        -Wl,--as-needed,-z,relro,-z,now "${glib[@]}" -lm -pthread
    rm -r "$folder"
}

for target; do link_target "$target"; done

# The linker is silent about a hook that nothing calls, as when QEMU has made the function private.
nm --undefined-only --just-symbols "$objects"/*.[ao] 2>/dev/null | sort -u >"$scratch/called"
unused=$(sort -u "$scratch/hooked" | comm -23 - "$scratch/called" | xargs)
[ -z "$unused" ] || die "Debian's QEMU is not the source that this version of farm is written for: it does not call $unused"
rm -r "$out/hooks"
