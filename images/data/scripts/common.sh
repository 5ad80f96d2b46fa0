# shellcheck shell=bash
# Comes before each of the other scripts here. They run in an empty folder of their own, and a line
# that starts with "progress: " is shown to the user.
set -euo pipefail
export LC_ALL=C
umask 022
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

progress() { echo "progress: $*"; }

die() {
    echo "$*" >&2
    exit 1
}

# need PACKAGE COMMAND...: the command succeeds once the package is installed.
need() { "${@:2}" >/dev/null 2>&1 || missing+=" $1"; }
require_needs() { [ -z "${missing:-}" ] || die "missing tools; run: sudo apt-get install$missing"; }

# Apt, Meson and QEMU's configure all refuse some characters that a cache's path may hold.
if [[ $PWD = *[^-A-Za-z0-9_./]* ]]; then scratch=$(mktemp -d /tmp/farm-make.XXXXXX); else scratch=$(mktemp -d "$PWD/scratch.XXXXXX"); fi
trap 'rm -rf "$scratch"' EXIT
export TMPDIR=$scratch

# The system's sources that may be Debian's archive, likeliest first: third parties also call their
# suites "bookworm" or "stable", but have no "-updates" beside them. Needs no package lists.
mirror_candidates() {
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
        awk '$3 != "main" || $2 ~ /security/ { next }
             { print ($2 ~ /-(updates|backports)$/ ? 1 : $1 ~ /debian\/?$/ ? 2 : 3), $1 }' |
        sort -s -k1,1 | awk '!seen[$2]++ { print $2 }'
}

# find_mirror SUITE: the first that has the suite, signed by Debian.
find_mirror() {
    local mirror release=$scratch/InRelease said=
    [ -r $keyring ] || die "missing tools; run: sudo apt-get install debian-archive-keyring"
    for mirror in ${FARM_MIRROR:-$(mirror_candidates)}; do
        rm -f "$release"
        said+=$'\n'$(/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" download-file \
            "${mirror%/}/dists/$1/InRelease" "$release" 2>&1) || continue
        # One good signature is enough, as it is for apt: a keyring may lack the newest keys.
        if [[ $(gpgv --status-fd 1 --keyring $keyring "$release" 2>/dev/null) = *GOODSIG* ]]; then
            echo "${mirror%/}"
            return
        fi
        said+="$mirror is not signed by Debian"
    done
    die "found no Debian mirror with '$1' in apt's sources; name one in FARM_MIRROR$said"
}

# extract_packages ROOT DEBIAN-ARCH SUITE PACKAGE...: unpacks them and what they depend on, with a
# merged /usr, and leaves their control files in $scratch/control. Runs none of their scripts.
extract_packages() {
    local mirror links="bin sbin lib" settings=$scratch/apt.conf
    need mmdebstrap command -v mmdebstrap
    require_needs
    mirror=$(find_mirror "$3")
    [ "$2" != amd64 ] || links+=" lib64"
    { apt-config dump --no-empty Acquire | grep -iE '^Acquire::(https?|Check-Valid-Until)' || true; } >"$settings"
    echo "Acquire::Retries 3; APT::Sandbox::User $(id -un);" >>"$settings"
    mkdir "$scratch/control"
    # shellcheck disable=SC2016
    links=$links mmdebstrap --quiet --mode=chrootless --variant=extract --arch="$2" --aptopt="$settings" \
        --setup-hook='for link in $links; do mkdir -p "$1/usr/$link" && ln -s "usr/$link" "$1/$link"; done' \
        --extract-hook='for deb in "$1"/var/cache/apt/archives/*.deb; do
            dpkg-deb -e "$deb" "$1/../control/${deb##*/}"; done' \
        --include="$(printf '%s\n' "${@:4}" | paste -sd,)" "$3" "$scratch/root" \
        "deb [signed-by=$keyring] $mirror $3 main" >"$scratch/log" 2>&1 ||
        die "$(grep -E '^(E: | [^ ].* : Depends)' "$scratch/log" | grep -v -m 5 -e 'E: apt-get ' -e 'E: mmdebstrap failed' ||
            tail -n 5 "$scratch/log")"
    rm -rf "$scratch"/root/{etc/{apt,hostname,resolv.conf,fstab},var/{cache,lib}/apt,dev/*,usr/share/{doc,info,locale,man}}
    mv -T "$scratch/root" "$1"
}
