#include "controller/remote/peer.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/store/names.h"
#include "controller/store/worker_sessions.h"

enum {
    LONGEST_NAME = 100
};
static const Micros longest_wait = SECOND;
static const Micros save_interval = 5 * SECOND;

typedef struct {
    LeaseId id;
    Assignment *assignment; /* NULL for a build. */
    int64_t seen;           /* The last sync in which the worker held it. */
} Lease;

struct Peer {
    const PeerContext *context;
    char *instance;
    char *name;
    SlotRequest slot;
    int slots;
    bool builds;
    GHashTable *leases;
    GArray *cancelled; /* LeaseId: for the worker to drop. */
    LeaseId next_lease;
    int64_t serial;
    int64_t last_result;
    Micros silent; /* For how long, as of `counted`. */
    Micros counted;
    Micros saved; /* When its state was last stored; 0 for never. */
    WorkerState state;
    bool owes_files;
};

static void end_lease(Peer *peer, Lease *lease, const RunCompletion *completion)
{
    if (lease->assignment)
        loop_finish(peer->context->farm->loop, lease->assignment, completion);
    else
        build_queue_release(peer->context->build_queue, lease->id);
}

static gboolean release(G_GNUC_UNUSED void *id, void *lease, void *peer)
{
    end_lease(peer, lease, &(RunCompletion){0});
    return TRUE;
}

/* Stores the worker's state and when it was last heard, but an unchanged state only now and then.
 */
static bool save_state(Peer *peer, WorkerState state, GError **error)
{
    if (peer->saved && state == peer->state && clock_now() - peer->saved < save_interval)
        return true;
    peer->state = state;
    peer->saved = clock_now();
    WorkerHeartbeat heartbeat = {peer->instance, peer->slot.worker, peer->slots,
                                 .builds = peer->builds, .state = state};
    memcpy(heartbeat.engines.archs, peer->slot.archs, sizeof heartbeat.engines.archs);
    return store_worker_heartbeat(peer->context->farm->store, &heartbeat, error);
}

Peer *peer_new(const PeerContext *context, const SyncRequest *request, GError **error)
{
    Store *store = context->farm->store;
    const char *given = request->name ?: "worker";
    Peer *peer = g_new(Peer, 1);

    *peer = (Peer){
        .context = context,
        .instance = g_strdup(request->instance),
        .name = text_one_line(g_str_equal(given, "local") ? "local worker" : given, LONGEST_NAME),
        .slot.memory = request->memory,
        .slots = (int)CLAMP(request->slots, 0, WIRE_MOST_SLOTS),
        .builds = request->builds,
        .leases = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .cancelled = g_array_new(FALSE, FALSE, sizeof(LeaseId)),
        /* A random start, so that ids do not clash with those of other peers or controllers. */
        .next_lease = (LeaseId)g_random_int_range(1, G_MAXINT32) << 31,
        .counted = clock_now()};
    memcpy(peer->slot.archs, request->archs, sizeof peer->slot.archs);
    loop_add_slots(context->farm->loop, &peer->slot, peer->slots);

    if (!(peer->slot.worker = store_worker(store, peer->name, error)) ||
        !save_state(peer, WORKER_IDLE, error) ||
        !store_last_result(store, peer->instance, &peer->last_result, error)) {
        peer_free(peer);
        return NULL;
    }
    log_notice("Worker %s has joined, with %d slot%s", peer->name, peer->slots,
               text_plural(peer->slots));
    return peer;
}

void peer_free(Peer *peer)
{
    g_hash_table_foreach_remove(peer->leases, release, peer);
    loop_add_slots(peer->context->farm->loop, &peer->slot, -peer->slots);
    g_hash_table_unref(peer->leases);
    g_array_unref(peer->cancelled);
    g_free(peer->instance);
    g_free(peer->name);
    g_free(peer);
}

/* One result on its way in. */
typedef struct {
    RunReport *report;
    Assignment *assignment; /* NULL if no policy is waiting for it. */
    Target *target;         /* This and `spec` describe the run if its lease is gone. */
    RunSpec *spec;
    GArray *clusters;
} IncomingResult;

static void incoming_result_free(IncomingResult *incoming)
{
    target_unref(incoming->target);
    run_spec_free(incoming->spec);
    g_array_unref(incoming->clusters);
    g_free(incoming);
}

/* Finds the run of a result whose lease has lapsed, or was given before the controller restarted.
 * The result is counted in place of a run that has not yet been handed out. False if it is to be
 * dropped: its job is unknown, or we have handed out the search's last run, and so have already
 * replaced this one. */
static bool adopt(Peer *peer, const WireResult *result, IncomingResult *incoming)
{
    const WireRunSpec *sent = &result->run.spec;
    Farm *farm = peer->context->farm;

    incoming->target = target_of_run(farm, sent->cell, sent->commit, sent->job);
    if (!incoming->target)
        return false;
    incoming->spec = wire_run_to_spec(&result->run, incoming->target->job);
    if (incoming->spec->purpose != PURPOSE_SEARCH)
        return true;
    incoming->assignment =
        loop_adopt(farm->loop, incoming->target, incoming->spec, peer->slot.worker);
    if (incoming->assignment)
        incoming->spec = NULL;
    return incoming->assignment || g_strcmp0(result->controller, peer->context->instance) != 0;
}

static void accept_result(Peer *peer, const WireResult *result, GPtrArray *all_incoming,
                          GArray *deliveries)
{
    LeaseId id = result->run.lease;
    const Lease *lease = g_hash_table_lookup(peer->leases, &id);
    IncomingResult *incoming = g_new0(IncomingResult, 1);

    g_ptr_array_add(all_incoming, incoming);
    incoming->clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    incoming->report = result->report;
    if (!incoming->report)
        return;
    if (lease && lease->assignment) {
        incoming->assignment = lease->assignment;
        g_hash_table_remove(peer->leases, &id);
    } else if (!adopt(peer, result, incoming)) {
        return;
    }
    DeliveredResult delivery = {
        result->number,
        incoming->assignment
            ? assignment_record(incoming->assignment, incoming->report)
            : target_record(incoming->target, incoming->spec, peer->slot.worker, incoming->report),
        {.clusters = incoming->clusters}};
    g_array_append_val(deliveries, delivery);
}

/* Stores the results that are new, and gives the files that are wanted. */
static GPtrArray *take_results(Peer *peer, const GPtrArray *results, GError **error)
{
    if (!results->len)
        return struct_list_new(&wanted_files_type);

    g_autoptr(GPtrArray) all_incoming = list_new(incoming_result_free);
    g_autoptr(GArray) deliveries =
        g_array_sized_new(FALSE, FALSE, sizeof(DeliveredResult), results->len);
    int64_t first = ((const WireResult *)results->pdata[0])->number;
    int64_t last = peer->last_result;
    each_in (const WireResult, result, results) {
        if (result->number > last)
            accept_result(peer, result, all_incoming, deliveries);
        last = MAX(last, result->number);
    }

    Farm *farm = peer->context->farm;
    GPtrArray *wanted = store_deliver(farm->store, peer->instance, deliveries, first, last, error);
    if (wanted)
        peer->last_result = last;
    peer->owes_files |= wanted && wanted->len;
    each_in (const IncomingResult, incoming, all_incoming) {
        if (incoming->assignment)
            loop_finish(farm->loop, incoming->assignment,
                        &(RunCompletion){wanted ? incoming->report : NULL, incoming->clusters});
    }
    return wanted;
}

static gboolean release_if_unseen(void *id, void *lease, void *peer)
{
    return ((const Lease *)lease)->seen != ((const Peer *)peer)->serial && release(id, lease, peer);
}

/* Ends the leases that are not in HELD. One in HELD that we do not know is left to run, since its
 * result can be adopted. */
static void renew(Peer *peer, const GArray *held)
{
    for (guint i = 0; i < held->len; i++) {
        Lease *lease = g_hash_table_lookup(peer->leases, &g_array_index(held, LeaseId, i));
        if (lease)
            lease->seen = peer->serial;
    }
    g_hash_table_foreach_remove(peer->leases, release_if_unseen, peer);
}

static LeaseId grant(Peer *peer, Assignment *assignment)
{
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){peer->next_lease++, assignment, peer->serial};
    g_hash_table_insert(peer->leases, &lease->id, lease);
    return lease->id;
}

static bool lease_runs(Peer *peer, const SyncRequest *request, GPtrArray *runs, GError **error)
{
    const PeerContext *context = peer->context;
    Micros wait = request->wait ? longest_wait : 0;
    int64_t want = MIN(request->runs_wanted, (int64_t)peer->slots * 64);
    SlotRequest slot = peer->slot;

    /* A run may need at most one slot's share of the memory, or all of it if the worker is idle. */
    slot.memory /= MAX(peer->slots, 1);
    for (; want > 0; want--, wait = 0) {
        SlotRequest now = slot;
        now.memory = g_hash_table_size(peer->leases) ? slot.memory : peer->slot.memory;
        Assignment *assignment = loop_take(context->farm->loop, &now, wait);
        if (!assignment)
            break;
        RunRecord record = assignment_record(assignment, NULL);
        g_ptr_array_add(
            runs, wire_run_new(grant(peer, assignment), record.spec, record.cell, record.commit));
        slot.last = peer->slot.last = record.cell;
        if (!context->offer(context->data, record.spec->job, error))
            return false;
    }
    return true;
}

static void lease_build(Peer *peer, GPtrArray *builds)
{
    WireBuild *build = build_queue_take(peer->context->build_queue, peer->next_lease);
    if (build) {
        grant(peer, NULL);
        g_ptr_array_add(builds, build);
    }
}

static WorkerState state_after(const Peer *peer, const SyncRequest *request)
{
    bool busy = g_hash_table_size(peer->leases) || request->results->len || peer->owes_files;
    if (request->leaving)
        return busy ? WORKER_DRAINING : WORKER_LEFT;
    return busy ? WORKER_WORKING : WORKER_IDLE;
}

SyncAnswer *peer_sync(Peer *peer, const SyncRequest *request, GError **error)
{
    if (request->serial <= peer->serial) {
        error_set(error, ERROR_CANCELLED, "a later request has overtaken this one");
        return NULL;
    }
    peer->serial = request->serial;
    peer->silent = 0;
    peer->counted = clock_now();
    peer->owes_files = request->uploading;

    GPtrArray *wanted = take_results(peer, request->results, error);
    if (!wanted)
        return NULL;
    g_autoptr(SyncAnswer) answer = sync_answer_new(peer->context->instance);
    g_ptr_array_extend_and_steal(answer->wanted, wanted);
    renew(peer, request->held);
    g_array_append_vals(answer->cancelled, peer->cancelled->data, peer->cancelled->len);
    g_array_set_size(peer->cancelled, 0);
    if (peer->builds && request->build_wanted)
        lease_build(peer, answer->builds);

    bool done = lease_runs(peer, request, answer->runs, error) &&
                save_state(peer, state_after(peer, request), error);
    return done ? g_steal_pointer(&answer) : NULL;
}

static gboolean release_if_unwanted(void *id, void *item, void *data)
{
    Peer *peer = data;
    const Lease *lease = item;
    if (lease->assignment ? !cancel_is_set(assignment_work(lease->assignment)->cancel)
                          : build_queue_is_wanted(peer->context->build_queue, lease->id))
        return FALSE;
    g_array_append_val(peer->cancelled, lease->id);
    return release(id, item, peer);
}

bool peer_check(Peer *peer)
{
    g_hash_table_foreach_remove(peer->leases, release_if_unwanted, peer);
    if (peer->state == WORKER_LEFT) {
        log_notice("Worker %s has left", peer->name);
        return false;
    }
    /* Capped, so that time in which this process was stopped is not taken for the worker's silence.
     */
    peer->silent += MIN(clock_now() - peer->counted, SECOND);
    peer->counted = clock_now();
    if (peer->silent <= WIRE_LEASE)
        return true;
    log_notice("Worker %s is lost; its %u run%s will be handed out again", peer->name,
               g_hash_table_size(peer->leases), text_plural(g_hash_table_size(peer->leases)));
    return false;
}

void peer_dismiss(Peer *peer)
{
    save_state(peer, WORKER_LEFT, NULL);
}

bool peer_owes_files(const Peer *peer)
{
    return peer->owes_files;
}
