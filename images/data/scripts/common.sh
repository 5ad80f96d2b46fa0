# shellcheck shell=bash
# Comes before each of the other scripts here. They run in an empty folder of their own, and a line
# that starts with "progress: " is shown to the user.
set -euo pipefail
export LC_ALL=C
umask 022
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
archive_key=04B54C3CDCA79751B16BC6B5225629DF75B188BD # Debian 13's, which also signs Debian 12.

progress() { echo "progress: $*"; }

die() {
    echo "$*" >&2
    exit 1
}

# need PACKAGE COMMAND...: the command succeeds once the package is installed.
need() { "${@:2}" >/dev/null 2>&1 || missing+=" $1"; }
require_needs() { [ -z "${missing:-}" ] || die "missing tools; run: sudo apt-get install$missing"; }

# Apt, Meson and QEMU's configure all refuse some characters that a cache's path may hold.
if [[ $PWD = *[^-A-Za-z0-9_./]* ]]; then
    scratch=$(mktemp -d /tmp/farm-make.XXXXXX)
else
    scratch=$(mktemp -d "$PWD/scratch.XXXXXX")
fi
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
    # Ubuntu's sources do not have Debian's archive, but python-apt-common knows where it is.
    grep -qsx ID=debian /etc/os-release ||
        awk '$1 == "BaseURI:" { print $2; exit }' /usr/share/python-apt/templates/Debian.info
}

# Apt with the system's network settings, but with sources and lists of its own.
private_apt() { apt-get -qq -c "$scratch/apt/config" "$@"; }

# update_private_apt DEBIAN-ARCH LINE...: those are its sources.
update_private_apt() {
    local state=$scratch/apt
    rm -rf "$state"
    mkdir -p "$state"/{lists/partial,cache/archives/partial,none}
    printf '%s\n' "${@:2}" >"$state/sources.list"
    cat >"$state/config" <<END
#clear APT::Update;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::Contents-deb;
#clear Acquire::IndexTargets::deb-src::Contents-dsc;
APT { Architecture "$1"; Architectures { "$1"; }; Default-Release ""; Sandbox::User "$(id -un)"; };
Acquire { Languages "none"; Retries "3"; };
Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/none"; };
Dir::Etc { Preferences "/dev/null"; PreferencesParts "$state/none"; };
Dir::State { Lists "$state/lists"; status "/dev/null"; };
Dir::Cache "$state/cache";
END
    private_apt update --error-on=any
}

# fetch_keyring MIRROR: leaves the mirror's copy of Debian's keys in $scratch/keyring.gpg. Nothing vouches
# for it, so only the key whose fingerprint we know may be used.
fetch_keyring() (
    mkdir -p "$scratch/keys" && cd "$scratch/keys" &&
        update_private_apt amd64 "deb [trusted=yes] $1 bookworm main" &&
        private_apt download debian-archive-keyring &&
        dpkg-deb --fsys-tarfile ./*.deb | tar --extract --to-stdout ".$keyring" >"$scratch/keyring.gpg"
)

# signatures_by KEYRING FILE. One good signature is enough, as it is for apt.
signatures_by() { gpgv --status-fd 1 --keyring "$1" "$2" 2>/dev/null || true; }

# is_signed_by_archive_key FILE, in the fetched keyring.
is_signed_by_archive_key() {
    grep -q "^\[GNUPG:\] VALIDSIG .* $archive_key\$" <<<"$(signatures_by "$scratch/keyring.gpg" "$1")"
}

# find_source SUITE: the first mirror that has it, signed by Debian, as sources.list has it after "deb".
find_source() {
    local mirror release=$scratch/InRelease signatures said=
    need debian-archive-keyring test -r $keyring
    need gpgv command -v gpgv
    require_needs
    for mirror in ${FARM_MIRROR:-$(mirror_candidates)}; do
        mirror=${mirror%/}
        rm -rf "$release" "$scratch/keys"
        said+=$'\n'$(/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" download-file \
            "$mirror/dists/$1/InRelease" "$release" 2>&1) || continue
        signatures=$(signatures_by $keyring "$release")
        if [[ $signatures = *GOODSIG* ]]; then
            echo "[signed-by=$keyring] $mirror $1 main"
            return
        fi
        # Ubuntu 22.04's copy of the keyring is older than any key that signs these releases.
        if [[ $signatures = *NO_PUBKEY* ]] && fetch_keyring "$mirror" &>/dev/null &&
            is_signed_by_archive_key "$release"; then
            echo "[signed-by=$scratch/keyring.gpg,$archive_key] $mirror $1 main"
            return
        fi
        said+="$mirror is not signed by Debian"
        [[ $signatures != *NO_PUBKEY* ]] || said+=", or this host's debian-archive-keyring is too old"
    done
    die "found no Debian mirror with '$1' in apt's sources; name one in FARM_MIRROR$said"
}

# start_private_apt SUITE DEBIAN-ARCH TYPE...
start_private_apt() {
    local source types=("${@:3}")
    source=$(find_source "$1")
    update_private_apt "$2" "${types[@]/%/ $source}"
}
