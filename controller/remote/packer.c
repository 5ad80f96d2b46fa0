#include "controller/remote/packer.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/archive.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "images/image.h"
#include "workers/remote/wire.h"

static const Micros tarball_life = HOUR;
/* How long an edit to a test's files can take to reach the workers. */
static const Micros snapshot_life = 10 * MINUTE;

typedef struct {
    Hash hash;
    Micros taken;
} Snapshot;

typedef struct {
    Micros used;
    int holds;
} Tarball;

struct Packer {
    char *folder;
    GMutex lock;           /* Held while packing: every worker asks for a new build at once. */
    GHashTable *snapshots; /* By path. */
    GHashTable *tarballs;  /* By hash. */
};

Packer *packer_new(const char *folder)
{
    Packer *packer = g_new0(Packer, 1);
    packer->folder = g_strdup(folder);
    packer->snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    packer->tarballs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&packer->lock);
    return packer;
}

void packer_free(Packer *packer)
{
    g_hash_table_unref(packer->snapshots);
    g_hash_table_unref(packer->tarballs);
    g_mutex_clear(&packer->lock);
    g_free(packer->folder);
    g_free(packer);
}

static gboolean is_stale(G_GNUC_UNUSED void *path, void *item, G_GNUC_UNUSED void *data)
{
    return clock_now() - ((const Snapshot *)item)->taken > snapshot_life;
}

static gboolean remove_if_unused(void *hex, void *item, void *folder)
{
    const Tarball *tarball = item;
    if (tarball->holds || clock_now() - tarball->used < tarball_life)
        return FALSE;
    g_autofree char *path = g_build_filename(folder, hex, NULL);
    return files_remove(path, NULL);
}

static Tarball *use(Packer *packer, const Hash *hash)
{
    Tarball *tarball = g_hash_table_lookup(packer->tarballs, hash->hex);
    if (!tarball)
        g_hash_table_insert(packer->tarballs, g_strdup(hash->hex), tarball = g_new0(Tarball, 1));
    tarball->used = clock_now();
    return tarball;
}

/* Packs PATH into a tarball named *HASH. If *HASH is empty, it is set to the tarball's hash. */
static bool pack(Packer *packer, const char *path, Hash *hash, GError **error)
{
    g_autofree char *source = realpath(path, NULL);
    g_autofree char *tarball = g_build_filename(packer->folder, "packing.tar.zst", NULL);
    g_autofree char *wrapper = g_build_filename(packer->folder, "wrapper", NULL);
    g_autofree char *wrapped = g_build_filename(wrapper, WIRE_LONE_FILE, NULL);
    bool lone = !g_file_test(path, G_FILE_TEST_IS_DIR);

    if (!source)
        return error_fail(error, "%s does not exist", path);
    g_hash_table_foreach_remove(packer->tarballs, remove_if_unused, packer->folder);
    if (!files_make_folder(wrapper, error) || (lone && !files_link(source, wrapped, error)) ||
        !archive_pack(lone ? wrapper : source, hash->hex[0] ? NULL : STRINGS(".farm", ".git"),
                      tarball, error) ||
        (!hash->hex[0] && !hash_file(tarball, hash, error)))
        return false;
    g_autofree char *named = g_build_filename(packer->folder, hash->hex, NULL);
    use(packer, hash);
    return rename(tarball, named) == 0 || error_errno(error, "cannot write %s", named);
}

bool packer_hold(Packer *packer, const char *path, Hash *hash, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&packer->lock);
    *hash = (Hash){0};
    if (!pack(packer, path, hash, error))
        return false;
    use(packer, hash)->holds++;
    return true;
}

void packer_release(Packer *packer, const Hash *hash)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&packer->lock);
    use(packer, hash)->holds--;
}

/* The hash of a tarball of PATH. One that was packed within `snapshot_life` is used again. */
static bool snapshot(Packer *packer, const char *path, Hash *hash, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&packer->lock);
    g_hash_table_foreach_remove(packer->snapshots, is_stale, NULL);
    const Snapshot *known = g_hash_table_lookup(packer->snapshots, path);

    *hash = known ? known->hash : (Hash){0};
    if (known)
        return true;
    if (!pack(packer, path, hash, error))
        return false;
    g_hash_table_insert(packer->snapshots, g_strdup(path),
                        g_memdup2(&(Snapshot){*hash, clock_now()}, sizeof(Snapshot)));
    return true;
}

/* A large untracked folder of a checkout has a mount of its own, and the user may delete it. */
static void drop_deleted_inner_mounts(GPtrArray *mounts)
{
    for (guint i = mounts->len; i-- > 0;) {
        const Mount *mount = mounts->pdata[i];
        g_autofree char *parent = g_path_get_dirname(mount->guest);
        if (mounts_find(mounts, parent) && !strstr(mount->guest, "/.farm/") &&
            !g_file_test(mount->host, G_FILE_TEST_EXISTS))
            g_ptr_array_remove_index(mounts, i);
    }
}

Job *packer_job(Packer *packer, const Job *job, GError **error)
{
    g_autoptr(Job) portable = job_copy(job);
    bool cached_image = job->image.hash.hex[0];

    if (!cached_image && !snapshot(packer, job->image.host, &portable->image.hash, error))
        return NULL;
    drop_deleted_inner_mounts(portable->mounts);
    each_in (Mount, mount, portable->mounts) {
        if (!snapshot(packer, mount->host, &mount->hash, error))
            return NULL;
    }
    return g_steal_pointer(&portable);
}

Fd packer_open(Packer *packer, const Hash *hash, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&packer->lock);
    g_autofree char *tarball = g_build_filename(packer->folder, hash->hex, NULL);
    g_autofree char *image = image_cached_root(hash);

    if (!g_file_test(tarball, G_FILE_TEST_EXISTS) && cache_hold(image) &&
        !pack(packer, image, (Hash[]){*hash}, error))
        return -1;
    Fd fd = open(tarball, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_errno(error, "cannot send %s", hash->hex);
    else
        use(packer, hash);
    return fd;
}
