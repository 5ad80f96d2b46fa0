#include "workers/remote/depot.h"

#include "base/archive.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/list.h"
#include "images/image.h"
#include "workers/remote/wire.h"

/* A job is asked for again this often, in case its files have been edited. */
static const Micros job_life = 10 * MINUTE;

struct Depot {
    const WorkerSpec *spec;
    GMutex lock;
    GHashTable *jobs; /* By session and key. */
    Micros emptied;
};

Depot *depot_new(const WorkerSpec *spec)
{
    Depot *depot = g_new0(Depot, 1);
    depot->spec = spec;
    depot->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)job_unref);
    g_mutex_init(&depot->lock);
    shelf_sweep(spec->cache_size);
    return depot;
}

void depot_free(Depot *depot)
{
    g_hash_table_unref(depot->jobs);
    g_mutex_clear(&depot->lock);
    g_free(depot);
}

static json_t *ask(const Depot *depot, const LinkCall *call, Cancel *cancel, GError **error)
{
    g_autoptr(Link) link = link_new(&depot->spec->controller, error);
    return link ? link_call(link, call, cancel, error) : NULL;
}

typedef struct {
    const Depot *depot;
    const Hash *hash;
    bool is_image; /* Named by the hash of its tree, and not of its tarball. */
    Cancel *cancel;
} Wanted;

static bool download(const Wanted *wanted, const char *folder, GError **error)
{
    const char *hex = wanted->hash->hex;
    g_autofree char *what = g_strconcat("content?hash=", hex, NULL);
    g_autofree char *tarball = g_strconcat(folder, ".tar.zst", NULL);
    g_autoptr(json_t) answer =
        ask(wanted->depot, &(LinkCall){.what = what, .output = tarball}, wanted->cancel, error);
    Hash found;

    return answer && archive_unpack(tarball, folder, error) &&
           (wanted->is_image ? hash_tree(folder, NULL, &found, error)
                             : hash_file(tarball, &found, error)) &&
           (g_str_equal(found.hex, hex) ||
            error_fail(error, "what the controller sent for %s is not what that hash names",
                       hex)) &&
           files_remove(tarball, error);
}

static bool fill(const char *folder, void *data, GError **error)
{
    const Wanted *wanted = data;
    g_autofree char *own_image = image_cached_root(wanted->hash);
    shelf_sweep(wanted->depot->spec->cache_size);
    return cache_hold(own_image) ? files_link(own_image, folder, error)
                                 : download(wanted, folder, error);
}

static char *stock(Wanted *wanted, Hold *hold, GError **error)
{
    bool stocked = wanted->hash->hex[0]
                       ? shelf_stock(wanted->hash, fill, wanted, hold, wanted->cancel, error)
                       : error_fail(error, "the controller named a file without its hash");
    return stocked ? shelf_path(wanted->hash) : NULL;
}

char *depot_content(Depot *depot, const Hash *hash, Hold *hold, Cancel *cancel, GError **error)
{
    return stock(&(Wanted){depot, hash, false, cancel}, hold, error);
}

static bool fetch_mount(Wanted wanted, Mount *mount, Hold *hold, GError **error)
{
    wanted.hash = &mount->hash;
    g_autofree char *folder = stock(&wanted, hold, error);
    if (!folder)
        return false;
    g_autofree char *file = g_build_filename(folder, WIRE_LONE_FILE, NULL);
    g_free(mount->host);
    mount->host = g_strdup(g_file_test(file, G_FILE_TEST_EXISTS) ? file : folder);
    return true;
}

static Job *fetch_job(Depot *depot, const char *key, Hold *hold, Cancel *cancel, GError **error)
{
    g_autofree char *what = g_strconcat("job?key=", key, NULL);
    g_autoptr(json_t) json = ask(depot, &(LinkCall){.what = what}, cancel, error);
    g_autoptr(Job) job = json ? job_from_json(json, error) : NULL;
    Wanted image = {depot, .is_image = json_get_bool(json, "cached_image"), .cancel = cancel};

    if (!job || !fetch_mount(image, &job->image, hold, error))
        return NULL;
    each_in (Mount, mount, job->mounts) {
        if (!fetch_mount((Wanted){depot, .cancel = cancel}, mount, hold, error))
            return NULL;
    }
    job_seal(job);
    return g_steal_pointer(&job);
}

static Job *known_job(Depot *depot, const char *name)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&depot->lock);
    if (clock_now() - depot->emptied > job_life) {
        g_hash_table_remove_all(depot->jobs);
        depot->emptied = clock_now();
    }
    Job *job = g_hash_table_lookup(depot->jobs, name);
    return job ? job_ref(job) : NULL;
}

static bool hold_files(const Job *job, Hold *hold)
{
    each_in (const Mount, mount, job->mounts) {
        if (!shelf_hold(&mount->hash, hold))
            return false;
    }
    return shelf_hold(&job->image.hash, hold);
}

Job *depot_job(Depot *depot, const char *session, const char *key, Hold *hold, Cancel *cancel,
               GError **error)
{
    g_autofree char *name = g_strconcat(session, key, NULL);
    g_autoptr(Job) known = known_job(depot, name);
    if (known && hold_files(known, hold))
        return g_steal_pointer(&known);

    Job *job = fetch_job(depot, key, hold, cancel, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&depot->lock);
    if (job)
        g_hash_table_insert(depot->jobs, g_steal_pointer(&name), job_ref(job));
    return job;
}
