#include "controller/remote/hub.h"

#include "base/error.h"
#include "controller/remote/peer.h"

/* Well within the day for which the store keeps a job that was offered. */
static const Micros offer_life = HOUR;
static const Micros check_interval = 100 * MILLISECOND;

/* A peer, with the lock that lets one request use it at a time. It is not removed while a request
 * holds that lock or waits for it. */
typedef struct {
    GMutex lock;
    Peer *peer; /* NULL until its first request is in. */
    /* Under the hub's lock: */
    int users;
    bool owes_files;
} PeerEntry;

struct Hub {
    PeerContext context;
    char *instance;
    Packer *packer;
    Cancel *stopping;
    GThread *checker;

    GMutex lock;
    GHashTable *peers;   /* By the worker's instance. */
    GHashTable *offered; /* The keys of jobs that are known to be in the store. */
    Micros offered_since;
};

static void peer_entry_free(void *data)
{
    PeerEntry *entry = data;
    g_clear_pointer(&entry->peer, peer_free);
    g_mutex_clear(&entry->lock);
    g_free(entry);
}

/* A job goes in the store, so that its results can be stored even after a restart. */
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

static gboolean is_gone(G_GNUC_UNUSED void *instance, void *item, G_GNUC_UNUSED void *data)
{
    PeerEntry *entry = item;
    return !entry->users && !(entry->peer && peer_check(entry->peer));
}

static void *check_peers(void *data)
{
    Hub *hub = data;
    while (cancel_sleep(hub->stopping, check_interval)) {
        g_mutex_lock(&hub->lock);
        g_hash_table_foreach_remove(hub->peers, is_gone, NULL);
        g_mutex_unlock(&hub->lock);
    }
    return NULL;
}

Hub *hub_start(Farm *farm)
{
    g_autofree char *tarballs = g_build_filename(farm->scratch, "shipping", NULL);
    Hub *hub = g_new0(Hub, 1);

    hub->instance = g_uuid_string_random();
    hub->packer = packer_new(tarballs);
    hub->context =
        (PeerContext){farm, build_queue_new(hub->packer, farm->scratch), hub->instance, offer, hub};
    hub->stopping = cancel_new(NULL);
    hub->peers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, peer_entry_free);
    hub->offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&hub->lock);
    hub->checker = g_thread_new("leases", check_peers, hub);
    farm_set_workers(farm, build_queue_runner(hub->context.build_queue));
    return hub;
}

static gboolean owes_files(G_GNUC_UNUSED void *instance, void *item, G_GNUC_UNUSED void *data)
{
    PeerEntry *entry = item;
    return entry->owes_files;
}

void hub_await_files(Hub *hub)
{
    for (Micros deadline = clock_now() + 2 * WIRE_LEASE; clock_now() < deadline;
         g_usleep(20 * MILLISECOND)) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&hub->lock);
        if (!g_hash_table_find(hub->peers, owes_files, NULL))
            break;
    }
}

static void dismiss(G_GNUC_UNUSED void *instance, void *item, G_GNUC_UNUSED void *data)
{
    PeerEntry *entry = item;
    if (entry->peer)
        peer_dismiss(entry->peer);
}

void hub_stop(Hub *hub)
{
    farm_set_workers(hub->context.farm, NULL);
    cancel_trigger(hub->stopping);
    g_thread_join(hub->checker);
    g_hash_table_foreach(hub->peers, dismiss, NULL);
    g_hash_table_unref(hub->peers);
    g_hash_table_unref(hub->offered);
    build_queue_free(hub->context.build_queue);
    packer_free(hub->packer);
    cancel_free(hub->stopping);
    g_mutex_clear(&hub->lock);
    g_free(hub->instance);
    g_free(hub);
}

static PeerEntry *lock_peer(Hub *hub, const char *instance, bool brings_results)
{
    g_mutex_lock(&hub->lock);
    PeerEntry *entry = g_hash_table_lookup(hub->peers, instance);
    if (!entry) {
        g_hash_table_insert(hub->peers, g_strdup(instance), entry = g_new0(PeerEntry, 1));
        g_mutex_init(&entry->lock);
    }
    entry->users++;
    /* These results may end the search before we know whether their files are wanted. */
    entry->owes_files |= brings_results;
    g_mutex_unlock(&hub->lock);
    g_mutex_lock(&entry->lock);
    return entry;
}

static void unlock_peer(Hub *hub, PeerEntry *entry)
{
    g_mutex_lock(&hub->lock);
    entry->owes_files = entry->peer && peer_owes_files(entry->peer);
    entry->users--;
    g_mutex_unlock(&entry->lock);
    g_mutex_unlock(&hub->lock);
}

SyncAnswer *hub_sync(Hub *hub, const SyncRequest *request, GError **error)
{
    bool brings_results = request->results->len > 0;

    /* A worker must keep results from before a restart until there is a search to count them in. */
    if (brings_results && !loop_has_begun(hub->context.farm->loop)) {
        error_set(error, ERROR_CANCELLED, "the controller is still starting");
        return NULL;
    }
    PeerEntry *entry = lock_peer(hub, request->instance, brings_results);
    if (!entry->peer)
        entry->peer = peer_new(&hub->context, request, error);
    SyncAnswer *answer = entry->peer ? peer_sync(entry->peer, request, error) : NULL;
    unlock_peer(hub, entry);
    return answer;
}

Job *hub_job(Hub *hub, const char *key, bool *cached_image, GError **error)
{
    g_autoptr(Job) job = store_find_job(hub_store(hub), key);
    if (!job || wire_stays_local(job)) {
        error_set(error, ERROR_NOT_FOUND, "there is no such job");
        return NULL;
    }
    *cached_image = job->image.hash.hex[0];
    return packer_job(hub->packer, job, error);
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
