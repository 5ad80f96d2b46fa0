#include "workers/remote/depot.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/host.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/paths.h"
#include "base/units.h"
#include "images/image.h"
#include "workers/remote/wire.h"

/* A job is asked for again this often, which marks its files as used. */
static const Micros job_life = 10 * MINUTE;
static const Micros content_life = 2 * DAY;
static const Micros content_life_when_short = 2 * HOUR;
static const int64_t short_of_disk = 10 * GIB;

struct Depot {
    const Controller *controller;
    GMutex lock;
    GHashTable *jobs; /* By session and key. */
    Micros emptied;
};

Depot *depot_new(const Controller *controller)
{
    Depot *depot = g_new0(Depot, 1);
    depot->controller = controller;
    depot->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)job_unref);
    g_mutex_init(&depot->lock);
    return depot;
}

void depot_free(Depot *depot)
{
    g_hash_table_unref(depot->jobs);
    g_mutex_clear(&depot->lock);
    g_free(depot);
}

static void drop_unused(void)
{
    g_autofree char *cache = paths_cache("worker");
    files_remove_older(cache, host_free_disk(cache) < short_of_disk ? content_life_when_short
                                                                    : content_life);
}

typedef struct {
    Depot *depot;
    const Hash *hash;
    bool is_image; /* Named by the hash of its tree, and not of its tarball. */
    Cancel *cancel;
} Download;

static bool download(const char *folder, void *data, GError **error)
{
    const Download *wanted = data;
    g_autoptr(Link) link = link_new(wanted->depot->controller, error);
    g_autofree char *what = g_strconcat("content?hash=", wanted->hash->hex, NULL);
    g_autofree char *tarball = g_strconcat(folder, ".tar.zst", NULL);
    Hash found = {0};

    drop_unused();
    g_autoptr(json_t) answer =
        link ? link_call(link, &(LinkCall){.what = what, .output = tarball}, wanted->cancel, error)
             : NULL;
    bool done = answer && archive_unpack(tarball, folder, error) &&
                (wanted->is_image ? hash_tree(folder, NULL, &found, error)
                                  : hash_file(tarball, &found, error));
    unlink(tarball);
    return done && (g_str_equal(found.hex, wanted->hash->hex) ||
                    error_fail(error, "what the controller sent for %s is not what that hash names",
                               wanted->hash->hex));
}

char *depot_content(Depot *depot, const Hash *hash, Cancel *cancel, GError **error)
{
    g_autofree char *name = g_build_filename("worker", hash->hex, NULL);
    g_autofree char *folder = paths_cache(name);
    if (!hash->hex[0]) {
        error_fail(error, "the controller named a file without its hash");
        return NULL;
    }
    if (!lock_make_once(folder, download, &(Download){depot, hash, false, cancel}, cancel, error))
        return NULL;
    utimensat(AT_FDCWD, folder, NULL, 0);
    return g_steal_pointer(&folder);
}

static bool fetch_mount(Depot *depot, Mount *mount, Cancel *cancel, GError **error)
{
    g_autofree char *folder = depot_content(depot, &mount->hash, cancel, error);
    if (!folder)
        return false;
    g_autofree char *file = g_build_filename(folder, WIRE_LONE_FILE, NULL);
    g_free(mount->host);
    mount->host = g_strdup(g_file_test(file, G_FILE_TEST_EXISTS) ? file : folder);
    return true;
}

static bool fetch_image(Depot *depot, Mount *image, bool cached, Cancel *cancel, GError **error)
{
    if (!cached || !image->hash.hex[0])
        return fetch_mount(depot, image, cancel, error);
    g_free(image->host);
    image->host = image_cached_root(&image->hash);
    return lock_make_once(image->host, download, &(Download){depot, &image->hash, true, cancel},
                          cancel, error);
}

static Job *fetch_job(Depot *depot, const char *key, Cancel *cancel, GError **error)
{
    g_autoptr(Link) link = link_new(depot->controller, error);
    g_autofree char *what = g_strconcat("job?key=", key, NULL);
    g_autoptr(json_t) json =
        link ? link_call(link, &(LinkCall){.what = what}, cancel, error) : NULL;
    g_autoptr(Job) job = json ? job_from_json(json, error) : NULL;

    if (!job ||
        !fetch_image(depot, &job->image, json_get_bool(json, "cached_image"), cancel, error))
        return NULL;
    each_in (Mount, mount, job->mounts) {
        if (!fetch_mount(depot, mount, cancel, error))
            return NULL;
    }
    job_seal(job);
    return g_steal_pointer(&job);
}

Job *depot_job(Depot *depot, const char *session, const char *key, Cancel *cancel, GError **error)
{
    g_autofree char *name = g_strconcat(session, key, NULL);

    g_mutex_lock(&depot->lock);
    if (clock_now() - depot->emptied > job_life) {
        g_hash_table_remove_all(depot->jobs);
        depot->emptied = clock_now();
    }
    Job *job = g_hash_table_lookup(depot->jobs, name);
    job = job ? job_ref(job) : NULL;
    g_mutex_unlock(&depot->lock);
    if (job || !(job = fetch_job(depot, key, cancel, error)))
        return job;

    g_mutex_lock(&depot->lock);
    g_hash_table_insert(depot->jobs, g_steal_pointer(&name), job_ref(job));
    g_mutex_unlock(&depot->lock);
    return job;
}
