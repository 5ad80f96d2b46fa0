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

# find_mirror SUITE: the first that has the suite, signed by Debian.
find_mirror() {
    local mirror release=$scratch/InRelease signatures said=
    need debian-archive-keyring test -r $keyring
    need gpgv command -v gpgv
    require_needs
    for mirror in ${FARM_MIRROR:-$(mirror_candidates)}; do
        rm -f "$release"
        said+=$'\n'$(/usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" download-file \
            "${mirror%/}/dists/$1/InRelease" "$release" 2>&1) || continue
        # One good signature is enough, as it is for apt: a keyring may lack the newest keys.
        signatures=$(gpgv --status-fd 1 --keyring $keyring "$release" 2>/dev/null) || true
        if [[ $signatures = *GOODSIG* ]]; then
            echo "${mirror%/}"
            return
        fi
        said+="$mirror is not signed by Debian"
        [[ $signatures != *NO_PUBKEY* ]] || said+=", or this host's debian-archive-keyring is too old"
    done
    die "found no Debian mirror with '$1' in apt's sources; name one in FARM_MIRROR$said"
}

# Apt with the system's network settings, but with sources and lists of its own.
private_apt() { apt-get -qq -c "$scratch/apt/config" "$@"; }

# start_private_apt SUITE DEBIAN-ARCH TYPE...
start_private_apt() {
    local mirror type state=$scratch/apt
    mirror=$(find_mirror "$1")
    mkdir -p "$state"/{lists/partial,cache/archives/partial,none}
    for type in "${@:3}"; do echo "$type [signed-by=$keyring] $mirror $1 main"; done >"$state/sources.list"
    cat >"$state/config" <<END
#clear APT::Update;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::Contents-deb;
#clear Acquire::IndexTargets::deb-src::Contents-dsc;
APT { Architecture "$2"; Architectures { "$2"; }; Default-Release ""; Sandbox::User "$(id -un)"; };
Acquire { Languages "none"; Retries "3"; };
Dir::Etc { SourceList "$state/sources.list"; SourceParts "$state/none"; };
Dir::Etc { Preferences "/dev/null"; PreferencesParts "$state/none"; };
Dir::State { Lists "$state/lists"; status "/dev/null"; };
Dir::Cache "$state/cache";
END
    private_apt update --error-on=any
}
