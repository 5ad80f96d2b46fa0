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
    GHashTable *jobs; /* By controller instance and key. */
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

static json_t *call_controller(const Fetcher *fetcher, const ClientCall *call, Cancel *cancel,
                               GError **error)
{
    g_autoptr(ControllerClient) client = client_new(&fetcher->spec->controller, error);
    return client ? client_call(client, call, cancel, error) : NULL;
}

typedef struct {
    const Fetcher *fetcher;
    const Hash *hash;
    bool is_image; /* Named by the hash of its tree, and not of its tarball. */
    Cancel *cancel;
} Download;

static bool download_folder(const Download *download, const char *folder, GError **error)
{
    const char *hex = download->hash->hex;
    g_autofree char *query = wire_content_query(download->hash);
    g_autofree char *tarball = g_strconcat(folder, ".tar.zst", NULL);
    g_autoptr(json_t) answer =
        call_controller(download->fetcher, &(ClientCall){.path = query, .output = tarball},
                        download->cancel, error);
    Hash found;

    return answer && archive_unpack(tarball, folder, error) &&
           (download->is_image ? hash_tree(folder, NULL, &found, error)
                               : hash_file(tarball, &found, error)) &&
           (g_str_equal(found.hex, hex) ||
            error_fail(error, "what the controller sent for %s is not what that hash names%s", hex,
                       download->is_image ? "; delete that folder from images/ in its cache"
                                          : "")) &&
           files_remove(tarball, error);
}

static bool fill(const char *folder, void *data, GError **error)
{
    const Download *download = data;
    g_autofree char *own_image = image_cached_root(download->hash);
    content_cache_evict(download->fetcher->spec->cache_size);
    return cache_hold(own_image) ? files_link(own_image, folder, error)
                                 : download_folder(download, folder, error);
}

static char *fetch_folder(Download *download, CachePins *pins, GError **error)
{
    bool fetched =
        download->hash->hex[0]
            ? content_cache_fill(download->hash, fill, download, pins, download->cancel, error)
            : error_fail(error, "the controller named a file without its hash");
    return fetched ? content_cache_path(download->hash) : NULL;
}

char *fetcher_content(Fetcher *fetcher, const Hash *hash, CachePins *pins, Cancel *cancel,
                      GError **error)
{
    return fetch_folder(&(Download){fetcher, hash, false, cancel}, pins, error);
}

static bool fetch_mount(Download download, Mount *mount, CachePins *pins, GError **error)
{
    download.hash = &mount->hash;
    g_autofree char *folder = fetch_folder(&download, pins, error);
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
    g_autofree char *query = wire_job_query(key);
    g_autoptr(json_t) json = call_controller(fetcher, &(ClientCall){.path = query}, cancel, error);
    Download image = {fetcher, .cancel = cancel};
    g_autoptr(Job) job = json ? wire_job_from_json(json, &image.is_image, error) : NULL;

    if (!job || !fetch_mount(image, &job->image, pins, error))
        return NULL;
    each_in (Mount, mount, job->mounts) {
        if (!fetch_mount((Download){fetcher, .cancel = cancel}, mount, pins, error))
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

static bool pin_files(const Job *job, CachePins *pins)
{
    each_in (const Mount, mount, job->mounts) {
        if (!content_cache_pin(&mount->hash, pins))
            return false;
    }
    return content_cache_pin(&job->image.hash, pins);
}

Job *fetcher_job(Fetcher *fetcher, const char *controller, const char *key, CachePins *pins,
                 Cancel *cancel, GError **error)
{
    g_autofree char *name = g_strconcat(controller, key, NULL);
    g_autoptr(Job) known = known_job(fetcher, name);
    if (known && pin_files(known, pins))
        return g_steal_pointer(&known);

    Job *job = fetch_job(fetcher, key, pins, cancel, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&fetcher->lock);
    if (job)
        g_hash_table_insert(fetcher->jobs, g_steal_pointer(&name), job_ref(job));
    return job;
}
