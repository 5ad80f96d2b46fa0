#include "controller/store/host_claim.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"

static const Micros renewal_interval = SECOND;
/* The gap between these two is the time that a write has to finish in, once it has begun. */
static const Micros trusted_for = 5 * SECOND;
static const Micros abandoned_after = 15 * SECOND;

struct HostClaim {
    char *folder;
    char *prefix; /* Of the name of every host's file. */
    char *path;   /* Of this host's. */
    Fd file;      /* Has a shared lock, by which the last process to leave knows that it is. */
    _Atomic Micros renewed;
    Cancel *stopping;
    GThread *thread;
};

/* Another host's file, as it was at one moment. */
typedef struct {
    char *path;
    struct timespec touched;
    bool locked;
} OtherHost;

static void other_host_free(void *data)
{
    OtherHost *other = data;
    g_free(other->path);
    g_free(other);
}

/* Unlike clock_now(), it counts the time for which this host was suspended. */
static Micros time_since_boot(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

static GPtrArray *find_others(const HostClaim *claim, GError **error)
{
    g_auto(GStrv) names = files_list(claim->folder, error);
    g_autoptr(GPtrArray) others = names ? list_new(other_host_free) : NULL;
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(claim->folder, *name, NULL);
        if (!g_str_has_prefix(*name, claim->prefix) || g_str_equal(path, claim->path))
            continue;
        /* Opening it makes NFS ask the server, where stat() would answer from its cache. */
        g_auto(Fd) file = open(path, O_RDWR | O_CLOEXEC);
        struct stat status;
        if (file < 0 || fstat(file, &status) < 0) {
            if (errno == ENOENT || errno == ESTALE)
                continue;
            error_errno(error, "cannot open %s", path);
            return NULL;
        }
        OtherHost *other = g_new(OtherHost, 1);
        *other = (OtherHost){g_steal_pointer(&path), status.st_mtim,
                             flock(file, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK};
        g_ptr_array_add(others, other);
    }
    return g_steal_pointer(&others);
}

static char *name_of(const OtherHost *other)
{
    g_autofree char *name = files_read(other->path, KIB, NULL, NULL);
    return text_one_line(name && *name ? name : "unnamed", 100);
}

static bool is_unchanged(const OtherHost *other, const GPtrArray *before)
{
    each_in (const OtherHost, earlier, before)
        if (g_str_equal(earlier->path, other->path))
            return earlier->touched.tv_sec == other->touched.tv_sec &&
                   earlier->touched.tv_nsec == other->touched.tv_nsec;
    return false;
}

/* Fails if a host in NOW has shown a sign of life since BEFORE. */
static bool check_silent(const HostClaim *claim, const GPtrArray *now, const GPtrArray *before,
                         GError **error)
{
    each_in (const OtherHost, other, now) {
        if (!other->locked && is_unchanged(other, before))
            continue;
        g_autofree char *name = name_of(other);
        return error_fail(error,
                          "%s is open on another host, %s, and a second host would corrupt it; run "
                          "this command there, or stop farm there. If that host is gone for good, "
                          "remove %s",
                          claim->folder, name, other->path);
    }
    return true;
}

/* How many of the hosts in FOUND are still there; -1 if any host has shown a sign of life. */
static int count_silent(const HostClaim *claim, const GPtrArray *found, GError **error)
{
    g_autoptr(GPtrArray) now = find_others(claim, error);
    return now && check_silent(claim, now, found, error) ? (int)now->len : -1;
}

/* Watches the hosts in FOUND until they have left, or have been silent for long enough. */
static bool await_silence(const HostClaim *claim, const GPtrArray *found, GError **error)
{
    if (!found->len)
        return true;
    if (!check_silent(claim, found, found, error))
        return false;
    g_autofree char *name = name_of(found->pdata[0]);
    log_notice("%s was left open on %s; waiting up to %d s to see whether it still is",
               claim->folder, name, (int)(abandoned_after / SECOND));

    int left = (int)found->len;
    for (Micros deadline = clock_now() + abandoned_after; left > 0 && clock_now() < deadline;) {
        g_usleep(renewal_interval / 2);
        left = count_silent(claim, found, error);
    }
    return left >= 0;
}

static bool has_own_file(const HostClaim *claim)
{
    g_auto(Fd) named = open(claim->path, O_RDONLY | O_CLOEXEC);
    struct stat ours;
    struct stat found;
    return named >= 0 && fstat(named, &found) == 0 && fstat(claim->file, &ours) == 0 &&
           ours.st_ino == found.st_ino;
}

/* It tries again if the last process to leave removed the file just as we opened it. */
static bool open_own_file(HostClaim *claim, GError **error)
{
    for (int tries = 0; tries < 100; tries++) {
        files_close(&claim->file);
        claim->file = open(claim->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (claim->file < 0)
            return error_errno(error, "cannot make %s", claim->path);
        TEMP_FAILURE_RETRY(flock(claim->file, LOCK_SH));
        if (!has_own_file(claim))
            continue;
        /* The name is only for messages, so a full disk may lose it. */
        files_write_all(claim->file, g_get_host_name(), strlen(g_get_host_name()) + 1);
        return futimens(claim->file, NULL) == 0 ||
               error_errno(error, "cannot touch %s", claim->path);
    }
    return error_fail(error, "%s does not stay in place", claim->path);
}

/* A host that is taking over makes its file before its last look at ours, and we touch ours before
 * we look for its. So at least one of the two sees the other. */
static bool renew(HostClaim *claim)
{
    Micros now = time_since_boot();
    g_autoptr(GPtrArray) others =
        futimens(claim->file, NULL) == 0 ? find_others(claim, NULL) : NULL;
    if (!others || others->len || !has_own_file(claim))
        return false;
    claim->renewed = now;
    return true;
}

static void *keep_renewing(void *data)
{
    HostClaim *claim = data;
    while (cancel_sleep(claim->stopping, renewal_interval))
        renew(claim);
    return NULL;
}

/* Our file is made only after the wait, so that a host which is refused disturbs nobody. */
static bool acquire(HostClaim *claim, GError **error)
{
    g_autoptr(GPtrArray) found = find_others(claim, error);
    if (!found || !await_silence(claim, found, error))
        return false;
    claim->renewed = time_since_boot();
    g_autoptr(GPtrArray) left = open_own_file(claim, error) ? find_others(claim, error) : NULL;
    if (!left || !check_silent(claim, left, found, error))
        return false;
    each_in (const OtherHost, other, left)
        if (unlink(other->path) < 0 && errno != ENOENT)
            return error_errno(error, "cannot remove %s", other->path);
    return true;
}

static char *own_path(const HostClaim *claim, GError **error)
{
    g_autofree char *boot = NULL;
    struct stat folder;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, error))
        return NULL;
    if (stat(claim->folder, &folder) < 0) {
        error_errno(error, "cannot open %s", claim->folder);
        return NULL;
    }
    g_autofree char *mount = g_strdup_printf("%ju", (uintmax_t)folder.st_dev);
    g_autofree char *name =
        g_strdup_printf("%s%.16s", claim->prefix, hash_strings(STRINGS(boot, mount)).hex);
    return g_build_filename(claim->folder, name, NULL);
}

HostClaim *host_claim_take(const char *database, GError **error)
{
    g_autofree char *name = g_path_get_basename(database);
    g_autoptr(HostClaim) claim = g_new0(HostClaim, 1);
    claim->folder = g_path_get_dirname(database);
    claim->prefix = g_strconcat(name, ".host-", NULL);
    claim->file = -1;
    claim->stopping = cancel_new(NULL);
    if (!(claim->path = own_path(claim, error)) || !acquire(claim, error))
        return NULL;
    claim->thread = g_thread_new("host claim", keep_renewing, claim);
    return g_steal_pointer(&claim);
}

void host_claim_release(HostClaim *claim)
{
    cancel_trigger(claim->stopping);
    if (claim->thread)
        g_thread_join(claim->thread);
    if (claim->file >= 0 && flock(claim->file, LOCK_UN) == 0 &&
        flock(claim->file, LOCK_EX | LOCK_NB) == 0 && has_own_file(claim))
        unlink(claim->path);
    files_close(&claim->file);
    cancel_free(claim->stopping);
    g_free(claim->folder);
    g_free(claim->prefix);
    g_free(claim->path);
    g_free(claim);
}

bool host_claim_check(HostClaim *claim, GError **error)
{
    return time_since_boot() - claim->renewed < trusted_for || renew(claim) ||
           error_fail(error,
                      "%s was removed, or another host opened it while this command was suspended "
                      "or cut off; start this command again",
                      claim->folder);
}
