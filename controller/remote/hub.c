#include "controller/remote/hub.h"

#include "base/error.h"
#include "controller/remote/peer.h"

/* Well within the day for which the store keeps a job that was offered. */
static const Micros offer_life = HOUR;
static const Micros tending_interval = 100 * MILLISECOND;

/* Outlives its peer for as long as a request is waiting at it. */
typedef struct {
    GMutex lock;
    Peer *peer; /* NULL until its first request is in. */
    /* Under the hub's lock: */
    int users;
    bool owes_files;
} Booth;

struct Hub {
    PeerContext context;
    char *session;
    Packer *packer;
    Cancel *stopping;
    GThread *tender;

    GMutex lock;
    GHashTable *booths;  /* By the worker's instance. */
    GHashTable *offered; /* The keys of jobs that are known to be in the store. */
    Micros offered_since;
};

static void booth_free(void *data)
{
    Booth *booth = data;
    g_clear_pointer(&booth->peer, peer_free);
    g_mutex_clear(&booth->lock);
    g_free(booth);
}

/* A job goes in the store, so that a result can be taken in even after a restart. */
static bool offer(void *data, Job *job, GError **error)
{
    Hub *hub = data;
    g_mutex_lock(&hub->lock);
    if (ABS(clock_wall() - hub->offered_since) > offer_life) {
        g_hash_table_remove_all(hub->offered);
        hub->offered_since = clock_wall();
    }
    bool known = g_hash_table_contains(hub->offered, job->key.hex);
    g_mutex_unlock(&hub->lock);
    if (known || !store_job(hub_store(hub), job, error))
        return known;

    g_mutex_lock(&hub->lock);
    g_hash_table_add(hub->offered, g_strdup(job->key.hex));
    g_mutex_unlock(&hub->lock);
    return true;
}

static gboolean tend_booth(G_GNUC_UNUSED void *instance, void *item, G_GNUC_UNUSED void *data)
{
    Booth *booth = item;
    return !booth->users && !(booth->peer && peer_tend(booth->peer));
}

static void *tend(void *data)
{
    Hub *hub = data;
    while (cancel_sleep(hub->stopping, tending_interval)) {
        g_mutex_lock(&hub->lock);
        g_hash_table_foreach_remove(hub->booths, tend_booth, NULL);
        g_mutex_unlock(&hub->lock);
    }
    return NULL;
}

Hub *hub_start(Farm *farm)
{
    g_autofree char *tarballs = g_build_filename(farm->scratch, "shipping", NULL);
    Hub *hub = g_new0(Hub, 1);

    hub->session = g_uuid_string_random();
    hub->packer = packer_new(tarballs);
    hub->context =
        (PeerContext){farm, build_queue_new(hub->packer, farm->scratch), hub->session, offer, hub};
    hub->stopping = cancel_new(NULL);
    hub->booths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, booth_free);
    hub->offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&hub->lock);
    hub->tender = g_thread_new("leases", tend, hub);
    farm_set_workers(farm, build_queue_runner(hub->context.build_queue));
    return hub;
}

static gboolean owes_files(G_GNUC_UNUSED void *instance, void *item, G_GNUC_UNUSED void *data)
{
    Booth *booth = item;
    return booth->owes_files;
}

void hub_await_files(Hub *hub)
{
    for (Micros deadline = clock_now() + 2 * WIRE_LEASE; clock_now() < deadline;
         g_usleep(20 * MILLISECOND)) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&hub->lock);
        if (!g_hash_table_find(hub->booths, owes_files, NULL))
            break;
    }
}

void hub_stop(Hub *hub)
{
    farm_set_workers(hub->context.farm, NULL);
    cancel_trigger(hub->stopping);
    g_thread_join(hub->tender);
    g_hash_table_unref(hub->booths);
    g_hash_table_unref(hub->offered);
    build_queue_free(hub->context.build_queue);
    packer_free(hub->packer);
    cancel_free(hub->stopping);
    g_mutex_clear(&hub->lock);
    g_free(hub->session);
    g_free(hub);
}

static Booth *enter(Hub *hub, const char *instance, bool brings_results)
{
    g_mutex_lock(&hub->lock);
    Booth *booth = g_hash_table_lookup(hub->booths, instance);
    if (!booth) {
        g_hash_table_insert(hub->booths, g_strdup(instance), booth = g_new0(Booth, 1));
        g_mutex_init(&booth->lock);
    }
    booth->users++;
    booth->owes_files |= brings_results; /* The search may end on them before we know. */
    g_mutex_unlock(&hub->lock);
    g_mutex_lock(&booth->lock);
    return booth;
}

static void leave(Hub *hub, Booth *booth)
{
    g_mutex_lock(&hub->lock);
    booth->owes_files = booth->peer && peer_owes_files(booth->peer);
    booth->users--;
    g_mutex_unlock(&booth->lock);
    g_mutex_unlock(&hub->lock);
}

json_t *hub_sync(Hub *hub, const json_t *request, GError **error)
{
    const char *version = json_get_text(request, "version");
    const char *instance = json_get_text(request, "instance");
    bool brings_results = json_array_size(json_object_get(request, "results"));

    if (g_strcmp0(version, WIRE_VERSION) != 0 || !instance) {
        error_usage(error,
                    "the worker is version %s and the controller " WIRE_VERSION
                    "; they must be the same",
                    version ? version : "unknown");
        return NULL;
    }
    if (!g_uuid_string_is_valid(instance)) {
        error_usage(error, "a worker's instance is a UUID");
        return NULL;
    }
    /* Results from before a restart are kept back until there is a search to count them in. */
    if (brings_results && !loop_has_begun(hub->context.farm->loop)) {
        error_set(error, ERROR_CANCELLED, "the controller is still starting");
        return NULL;
    }
    Booth *booth = enter(hub, instance, brings_results);
    if (!booth->peer)
        booth->peer = peer_new(&hub->context, request, error);
    json_t *answer = booth->peer ? peer_sync(booth->peer, request, error) : NULL;
    leave(hub, booth);
    return answer;
}

json_t *hub_job(Hub *hub, const char *key, GError **error)
{
    g_autoptr(Job) job = store_find_job(hub_store(hub), key);
    if (job && !wire_stays_local(job))
        return packer_job(hub->packer, job, error);
    error_set(error, ERROR_NOT_FOUND, "there is no such job");
    return NULL;
}

Packer *hub_packer(Hub *hub)
{
    return hub->packer;
}

BuildQueue *hub_build_queue(Hub *hub)
{
    return hub->context.build_queue;
}

Store *hub_store(Hub *hub)
{
    return hub->context.farm->store;
}
