#include "controller/remote/shipping.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/archive.h"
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

struct Shipping {
    char *folder;
    GMutex lock;           /* Held while packing: every worker asks for a new build at once. */
    GHashTable *snapshots; /* By path. */
};

Shipping *shipping_new(const char *folder)
{
    Shipping *shipping = g_new0(Shipping, 1);
    shipping->folder = g_strdup(folder);
    shipping->snapshots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_mutex_init(&shipping->lock);
    return shipping;
}

void shipping_free(Shipping *shipping)
{
    g_hash_table_unref(shipping->snapshots);
    g_mutex_clear(&shipping->lock);
    g_free(shipping->folder);
    g_free(shipping);
}

static gboolean is_stale(G_GNUC_UNUSED void *path, void *snapshot, G_GNUC_UNUSED void *data)
{
    return clock_now() - ((const Snapshot *)snapshot)->taken > snapshot_life;
}

/* Names the tarball by *HASH, or sets that from the tarball if it is empty. */
static bool pack(Shipping *shipping, const char *path, Hash *hash, GError **error)
{
    g_autofree char *source = realpath(path, NULL);
    g_autofree char *tarball = g_build_filename(shipping->folder, "packing.tar.zst", NULL);
    g_autofree char *wrapper = g_build_filename(shipping->folder, "wrapper", NULL);
    g_autofree char *wrapped = g_build_filename(wrapper, WIRE_LONE_FILE, NULL);
    bool lone = !g_file_test(path, G_FILE_TEST_IS_DIR);

    if (!source)
        return error_fail(error, "%s does not exist", path);
    files_remove_older(shipping->folder, tarball_life);
    if (!files_make_folder(wrapper, error) || (lone && !files_link(source, wrapped, error)) ||
        !archive_pack(lone ? wrapper : source, hash->hex[0] ? NULL : STRINGS(".farm", ".git"),
                      tarball, error) ||
        (!hash->hex[0] && !hash_file(tarball, hash, error)))
        return false;
    g_autofree char *named = g_build_filename(shipping->folder, hash->hex, NULL);
    return rename(tarball, named) == 0 || error_errno(error, "cannot write %s", named);
}

bool shipping_pack(Shipping *shipping, const char *path, bool fresh, Hash *hash, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&shipping->lock);
    g_hash_table_foreach_remove(shipping->snapshots, is_stale, NULL);
    const Snapshot *known = fresh ? NULL : g_hash_table_lookup(shipping->snapshots, path);

    *hash = known ? known->hash : (Hash){0};
    if (known)
        return true;
    if (!pack(shipping, path, hash, error))
        return false;
    g_hash_table_insert(shipping->snapshots, g_strdup(path),
                        g_memdup2(&(Snapshot){*hash, clock_now()}, sizeof(Snapshot)));
    return true;
}

json_t *shipping_job(Shipping *shipping, const Job *job, GError **error)
{
    g_autoptr(Job) portable = job_copy(job);
    bool cached_image = job->image.hash.hex[0];

    if (!cached_image &&
        !shipping_pack(shipping, job->image.host, false, &portable->image.hash, error))
        return NULL;
    each_in (Mount, mount, portable->mounts) {
        if (!shipping_pack(shipping, mount->host, false, &mount->hash, error))
            return NULL;
    }
    json_t *json = job_to_json(portable);
    json_object_set_new(json, "cached_image", json_boolean(cached_image));
    return json;
}

Fd shipping_open(Shipping *shipping, const Hash *hash, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&shipping->lock);
    g_autofree char *tarball = g_build_filename(shipping->folder, hash->hex, NULL);
    g_autofree char *image = image_cached_root(hash);

    if (!g_file_test(tarball, G_FILE_TEST_EXISTS) && g_file_test(image, G_FILE_TEST_IS_DIR) &&
        !pack(shipping, image, (Hash[]){*hash}, error))
        return -1;
    Fd fd = open(tarball, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        error_errno(error, "cannot send %s", hash->hex);
    else
        futimens(fd, NULL);
    return fd;
}
