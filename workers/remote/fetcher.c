#include "workers/remote/fetcher.h"

#include "base/archive.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/list.h"
#include "images/image.h"
#include "workers/remote/wire.h"

/* A job is asked for again this often, in case its files have been edited. */
static const Micros job_life = 10 * MINUTE;

struct Fetcher {
    const WorkerSpec *spec;
    GMutex lock;
    GHashTable *jobs; /* By session and key. */
    Micros emptied;
};

Fetcher *fetcher_new(const WorkerSpec *spec)
{
    Fetcher *fetcher = g_new0(Fetcher, 1);
    fetcher->spec = spec;
    fetcher->jobs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)job_unref);
    g_mutex_init(&fetcher->lock);
    content_cache_evict(spec->cache_size);
    return fetcher;
}

void fetcher_free(Fetcher *fetcher)
{
    g_hash_table_unref(fetcher->jobs);
    g_mutex_clear(&fetcher->lock);
    g_free(fetcher);
}

static json_t *ask(const Fetcher *fetcher, const ClientCall *call, Cancel *cancel, GError **error)
{
    g_autoptr(ControllerClient) client = client_new(&fetcher->spec->controller, error);
    return client ? client_call(client, call, cancel, error) : NULL;
}

typedef struct {
    const Fetcher *fetcher;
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
        ask(wanted->fetcher, &(ClientCall){.what = what, .output = tarball}, wanted->cancel, error);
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
    content_cache_evict(wanted->fetcher->spec->cache_size);
    return cache_hold(own_image) ? files_link(own_image, folder, error)
                                 : download(wanted, folder, error);
}

static char *stock(Wanted *wanted, CachePins *pins, GError **error)
{
    bool stocked = wanted->hash->hex[0]
                       ? content_cache_fill(wanted->hash, fill, wanted, pins, wanted->cancel, error)
                       : error_fail(error, "the controller named a file without its hash");
    return stocked ? content_cache_path(wanted->hash) : NULL;
}

char *fetcher_content(Fetcher *fetcher, const Hash *hash, CachePins *pins, Cancel *cancel,
                      GError **error)
{
    return stock(&(Wanted){fetcher, hash, false, cancel}, pins, error);
}

static bool fetch_mount(Wanted wanted, Mount *mount, CachePins *pins, GError **error)
{
    wanted.hash = &mount->hash;
    g_autofree char *folder = stock(&wanted, pins, error);
    if (!folder)
        return false;
    g_autofree char *file = g_build_filename(folder, WIRE_LONE_FILE, NULL);
    g_free(mount->host);
    mount->host = g_strdup(g_file_test(file, G_FILE_TEST_EXISTS) ? file : folder);
    return true;
}

static Job *fetch_job(Fetcher *fetcher, const char *key, CachePins *pins, Cancel *cancel,
                      GError **error)
{
    g_autofree char *what = g_strconcat("job?key=", key, NULL);
    g_autoptr(json_t) json = ask(fetcher, &(ClientCall){.what = what}, cancel, error);
    g_autoptr(Job) job = json ? job_from_json(json, error) : NULL;
    Wanted image = {fetcher, .is_image = json_get_bool(json, "cached_image"), .cancel = cancel};

    if (!job || !fetch_mount(image, &job->image, pins, error))
        return NULL;
    each_in (Mount, mount, job->mounts) {
        if (!fetch_mount((Wanted){fetcher, .cancel = cancel}, mount, pins, error))
            return NULL;
    }
    job_seal(job);
    return g_steal_pointer(&job);
}

static Job *known_job(Fetcher *fetcher, const char *name)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&fetcher->lock);
    if (clock_now() - fetcher->emptied > job_life) {
        g_hash_table_remove_all(fetcher->jobs);
        fetcher->emptied = clock_now();
    }
    Job *job = g_hash_table_lookup(fetcher->jobs, name);
    return job ? job_ref(job) : NULL;
}

static bool hold_files(const Job *job, CachePins *pins)
{
    each_in (const Mount, mount, job->mounts) {
        if (!content_cache_pin(&mount->hash, pins))
            return false;
    }
    return content_cache_pin(&job->image.hash, pins);
}

Job *fetcher_job(Fetcher *fetcher, const char *session, const char *key, CachePins *pins,
                 Cancel *cancel, GError **error)
{
    g_autofree char *name = g_strconcat(session, key, NULL);
    g_autoptr(Job) known = known_job(fetcher, name);
    if (known && hold_files(known, pins))
        return g_steal_pointer(&known);

    Job *job = fetch_job(fetcher, key, pins, cancel, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&fetcher->lock);
    if (job)
        g_hash_table_insert(fetcher->jobs, g_steal_pointer(&name), job_ref(job));
    return job;
}
