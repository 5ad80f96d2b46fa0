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
static const Micros note_interval = 5 * SECOND;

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
    Micros noted;
    const char *state;
    bool owes_files;
};

static void end_lease(Peer *peer, Lease *lease, const RunCompletion *ending)
{
    if (lease->assignment)
        loop_finish(peer->context->farm->loop, lease->assignment, ending);
    else
        build_queue_release(peer->context->build_queue, lease->id);
}

static gboolean release(G_GNUC_UNUSED void *id, void *lease, void *peer)
{
    end_lease(peer, lease, &(RunCompletion){0});
    return TRUE;
}

static bool note(Peer *peer, const char *state, GError **error)
{
    if (state == peer->state && clock_now() - peer->noted < note_interval)
        return true;
    peer->state = state;
    peer->noted = clock_now();
    return store_note_session(peer->context->farm->store,
                              &(SessionNote){peer->instance, peer->slot.worker, peer->slots,
                                             peer->slot.archs, peer->builds, state},
                              error);
}

Peer *peer_new(const PeerContext *context, const json_t *request, GError **error)
{
    Store *store = context->farm->store;
    const char *given = json_get_text(request, "name") ?: "worker";
    Peer *peer = g_new(Peer, 1);

    *peer = (Peer){
        .context = context,
        .instance = json_dup_text(request, "instance"),
        .name = text_one_line(g_str_equal(given, "local") ? "local worker" : given, LONGEST_NAME),
        .slot.memory = json_get_int(request, "memory"),
        .slots = (int)CLAMP(json_get_int(request, "slots"), 0, WIRE_MOST_SLOTS),
        .builds = json_get_bool(request, "builds"),
        .leases = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .cancelled = g_array_new(FALSE, FALSE, sizeof(LeaseId)),
        /* Far from any that another peer or controller has given. */
        .next_lease = (LeaseId)g_random_int_range(1, G_MAXINT32) << 31,
        .counted = clock_now()};
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        peer->slot.archs[engine] =
            (unsigned)json_integer_value(json_array_get(json_object_get(request, "archs"), engine));
    loop_add_slots(context->farm->loop, &peer->slot, peer->slots);

    if (!(peer->slot.worker = store_worker(store, peer->name, error)) ||
        !note(peer, "idle", error) ||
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
    Target *target;         /* These two stand in for a lease that is gone. */
    RunSpec *spec;
    GArray *clusters;
} Arrival;

static void arrival_free(Arrival *arrival)
{
    run_report_free(arrival->report);
    target_unref(arrival->target);
    run_spec_free(arrival->spec);
    g_array_unref(arrival->clusters);
    g_free(arrival);
}

/* A result whose lease has lapsed, or was given by the controller before this one. It takes the
 * place of a run that is yet to start. False if a search of this controller's has had all its runs:
 * the run that was handed out in its place counts instead. */
static bool adopt(Peer *peer, const json_t *result, Arrival *arrival)
{
    const json_t *stub = json_object_get(result, "stub");
    Farm *farm = peer->context->farm;

    arrival->target = target_of_run(farm, json_get_int(stub, "cell"), json_get_int(stub, "commit"),
                                    json_get_text(stub, "job"));
    if (!arrival->target)
        return false;
    arrival->spec = wire_to_spec(stub, arrival->target->job);
    if (arrival->spec->purpose != PURPOSE_SEARCH)
        return true;
    arrival->assignment = loop_adopt(farm->loop, arrival->target, arrival->spec, peer->slot.worker);
    if (arrival->assignment)
        arrival->spec = NULL;
    return arrival->assignment ||
           g_strcmp0(json_get_text(result, "session"), peer->context->session) != 0;
}

static void admit(Peer *peer, const json_t *result, GPtrArray *arrivals, GArray *deliveries)
{
    LeaseId id = (LeaseId)json_get_int(result, "lease");
    const Lease *lease = g_hash_table_lookup(peer->leases, &id);
    Arrival *arrival = g_new0(Arrival, 1);

    g_ptr_array_add(arrivals, arrival);
    arrival->clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    if (!(arrival->report = wire_to_report(json_object_get(result, "report"))))
        return;
    if (lease && lease->assignment) {
        arrival->assignment = lease->assignment;
        g_hash_table_remove(peer->leases, &id);
    } else if (!adopt(peer, result, arrival)) {
        return;
    }
    Delivery delivery = {
        json_get_int(result, "number"),
        arrival->assignment
            ? assignment_record(arrival->assignment, arrival->report)
            : target_record(arrival->target, arrival->spec, peer->slot.worker, arrival->report),
        {.clusters = arrival->clusters}};
    g_array_append_val(deliveries, delivery);
}

/* Stores the results that are new, and gives the files that are wanted. */
static json_t *take_results(Peer *peer, const json_t *results, GError **error)
{
    size_t count = json_array_size(results);
    if (!count)
        return json_array();

    g_autoptr(GPtrArray) arrivals = list_new(arrival_free);
    g_autoptr(GArray) deliveries = g_array_sized_new(FALSE, FALSE, sizeof(Delivery), (guint)count);
    int64_t last = peer->last_result;
    for (size_t i = 0; i < count; i++) {
        int64_t number = json_get_int(json_array_get(results, i), "number");
        if (number > last)
            admit(peer, json_array_get(results, i), arrivals, deliveries);
        last = MAX(last, number);
    }

    Farm *farm = peer->context->farm;
    json_t *wanted = store_deliver(farm->store, peer->instance, deliveries,
                                   json_get_int(json_array_get(results, 0), "number"), last, error);
    if (wanted)
        peer->last_result = last;
    peer->owes_files |= json_array_size(wanted) > 0;
    each_in (const Arrival, arrival, arrivals) {
        if (arrival->assignment)
            loop_finish(farm->loop, arrival->assignment,
                        &(RunCompletion){wanted ? arrival->report : NULL, arrival->clusters});
    }
    return wanted;
}

static gboolean release_if_unseen(void *id, void *lease, void *peer)
{
    return ((const Lease *)lease)->seen != ((const Peer *)peer)->serial && release(id, lease, peer);
}

/* A lease that we do not know goes on, since its result can be adopted. */
static json_t *renew(Peer *peer, const json_t *holding)
{
    json_t *drop = json_array();
    for (size_t i = 0; i < json_array_size(holding); i++) {
        LeaseId id = (LeaseId)json_integer_value(json_array_get(holding, i));
        Lease *lease = g_hash_table_lookup(peer->leases, &id);
        if (lease)
            lease->seen = peer->serial;
    }
    g_hash_table_foreach_remove(peer->leases, release_if_unseen, peer);
    for (guint i = 0; i < peer->cancelled->len; i++)
        json_array_append_new(drop,
                              json_integer((json_int_t)g_array_index(peer->cancelled, LeaseId, i)));
    g_array_set_size(peer->cancelled, 0);
    return drop;
}

static LeaseId grant(Peer *peer, Assignment *assignment)
{
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){peer->next_lease++, assignment, peer->serial};
    g_hash_table_insert(peer->leases, &lease->id, lease);
    return lease->id;
}

static bool lease_runs(Peer *peer, const json_t *request, json_t *runs, GError **error)
{
    const PeerContext *context = peer->context;
    Micros patience = json_get_bool(request, "wait") ? longest_wait : 0;
    int64_t want = MIN(json_get_int(request, "want"), (int64_t)peer->slots * 64);
    SlotRequest slot = peer->slot;

    /* Every slot may hold such a run at once, but a worker with none in hand may take a larger. */
    slot.memory /= MAX(peer->slots, 1);
    for (; want > 0; want--, patience = 0) {
        SlotRequest now = slot;
        now.memory = g_hash_table_size(peer->leases) ? slot.memory : peer->slot.memory;
        Assignment *assignment = loop_take(context->farm->loop, &now, patience);
        if (!assignment)
            break;
        RunRecord record = assignment_record(assignment, NULL);
        json_t *stub = wire_spec(record.spec);
        json_object_set_new_nocheck(stub, "cell", json_integer(record.cell));
        json_object_set_new_nocheck(stub, "commit", json_integer(record.commit));
        json_array_append_new(
            runs, json_pack("{sI so}", "lease", (json_int_t)grant(peer, assignment), "stub", stub));
        slot.last = peer->slot.last = record.cell;
        if (!context->offer(context->data, record.spec->job, error))
            return false;
    }
    return true;
}

static json_t *lease_builds(Peer *peer, const json_t *request)
{
    json_t *build_queue = json_array();
    json_t *remote_build = peer->builds && json_get_bool(request, "want_build")
                               ? build_queue_take(peer->context->build_queue, peer->next_lease)
                               : NULL;
    if (remote_build) {
        grant(peer, NULL);
        json_array_append_new(build_queue, remote_build);
    }
    return build_queue;
}

json_t *peer_sync(Peer *peer, const json_t *request, GError **error)
{
    int64_t serial = json_get_int(request, "serial");
    if (serial <= peer->serial) {
        error_set(error, ERROR_CANCELLED, "a later request has overtaken this one");
        return NULL;
    }
    peer->serial = serial;
    peer->silent = 0;
    peer->counted = clock_now();
    peer->owes_files = json_get_bool(request, "uploading");

    const json_t *results = json_object_get(request, "results");
    json_t *wanted = take_results(peer, results, error);
    if (!wanted)
        return NULL;
    json_t *runs = json_array();
    json_t *drop = renew(peer, json_object_get(request, "holding"));
    g_autoptr(json_t) answer =
        json_pack("{ss so so so so}", "session", peer->context->session, "wanted", wanted, "drop",
                  drop, "errands", lease_builds(peer, request), "runs", runs);
    if (!lease_runs(peer, request, runs, error))
        return NULL;

    bool busy = g_hash_table_size(peer->leases) || json_array_size(results) || peer->owes_files;
    const char *state = json_get_bool(request, "leaving") ? busy ? "draining" : "left"
                        : busy                            ? "working"
                                                          : "idle";
    return note(peer, state, error) ? g_steal_pointer(&answer) : NULL;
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

bool peer_tend(Peer *peer)
{
    g_hash_table_foreach_remove(peer->leases, release_if_unwanted, peer);
    if (g_str_equal(peer->state, "left")) {
        log_notice("Worker %s has left", peer->name);
        return false;
    }
    /* In short steps, since a worker cannot be heard while this process is stopped. */
    peer->silent += MIN(clock_now() - peer->counted, SECOND);
    peer->counted = clock_now();
    if (peer->silent <= WIRE_LEASE)
        return true;
    log_notice("Worker %s is lost; its %u run%s will be handed out again", peer->name,
               g_hash_table_size(peer->leases), text_plural(g_hash_table_size(peer->leases)));
    return false;
}

bool peer_owes_files(const Peer *peer)
{
    return peer->owes_files;
}
