# shellcheck shell=bash disable=SC2154
# make-image DEBIAN-ARCH SUITE PACKAGE...: makes ./root. The packages' own scripts are for another
# architecture and need root, so this does the part of their work that runtimes rely on.
shopt -s nullglob
need mmdebstrap command -v mmdebstrap
require_needs
source=$(find_source "$2")
packages=("${@:3}")

export merged="bin sbin lib"
[ "$1" != amd64 ] || merged+=" lib64"
{
    apt-config dump --no-empty Acquire | grep -iE '^Acquire::(https?|Check-Valid-Until)' || true
    echo "Acquire::Retries 3; APT::Sandbox::User \"$(id -un)\";"
} >"$scratch/apt.conf"
mkdir "$scratch/control"
# shellcheck disable=SC2016
mmdebstrap --mode=chrootless --variant=extract --arch="$1" --aptopt="$scratch/apt.conf" \
    --setup-hook='for name in $merged; do mkdir -p "$1/usr/$name" && ln -s "usr/$name" "$1/$name"; done' \
    --extract-hook='for deb in "$1"/var/cache/apt/archives/*.deb; do
        dpkg-deb -e "$deb" "$1/../control/${deb##*/}"; done' \
    "${packages[@]/#/--include=}" "$2" "$scratch/root" \
    "deb $source" >"$scratch/log" 2>&1 ||
    die "$(grep -E '^(E: | [^ ].* : Depends)' "$scratch/log" |
        grep -v -e 'E: apt-get ' -e 'E: mmdebstrap failed' || tail -n 5 "$scratch/log")"
rm -rf "$scratch"/root/{etc/{apt,hostname,resolv.conf},var/{cache,lib}/apt,dev/*,usr/share/{doc,info,locale,man}}
mv "$scratch/root" root

# offer LINK TARGET: the first offer for a link wins.
offer() {
    if [ ! -L "root$1" ] && [ ! -e "root$1" ] && [ -d "root${1%/*}" ] && [ -e "root$2" ]; then
        ln -s "$2" "root$1"
    fi
}

# The alternatives that scripts spell out, by priority.
cat /dev/null "$scratch"/control/*/postinst | sed -e :a -e '/\\$/{N; s/\\\n/ /; ba}' | tr -d "\"'" |
    awk '/update-alternatives/ { for (i = 1; i <= NF; i++) {
        if ($i == "--install") priority = $(i + 4)
        if ($i ~ /^--(install|slave)$/ && $(i + 1) $(i + 3) !~ /\$|\.\./) print priority + 0, $(i + 1), $(i + 3) } }' |
    sort -s -k1,1nr | while read -r _ link target; do offer "$link" "$target"; done

# The JDKs compute theirs.
printf '%s\n' root/usr/lib/jvm/*/bin/* | sort -rV | while read -r tool; do
    [ -z "$tool" ] || offer "/usr/bin/${tool##*/}" "${tool#root}"
done

# Mono's own assemblies come in its GAC. Others would be added to it; Mono looks in /usr/lib too.
cat /dev/null root/usr/share/cli-common/packages.d/*.installcligac | while read -r assembly; do
    offer "/usr/lib/${assembly##*/}" "$assembly"
    offer "/usr/lib/${assembly##*/}.config" "$assembly.config"
done

# Python cannot keep compiled modules in a read-only image, and would compile them on every run.
# They are the same on every architecture, so a host with the same version can make them.
for library in root/usr/lib/python3.*; do
    [ ! -x "/usr/bin/${library##*/}" ] || "/usr/bin/${library##*/}" -I -m compileall -qq -j 0 -s root -p / \
        --invalidation-mode unchecked-hash "$library" root/usr/lib/python3 || true
done
