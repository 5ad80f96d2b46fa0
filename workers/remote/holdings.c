#include "workers/remote/holdings.h"

#include "base/error.h"
#include "base/log.h"
#include "workers/remote/errand.h"
#include "workers/remote/upload.h"
#include "workers/remote/wire.h"

enum {
    MOST_AHEAD_PER_SLOT = 32,
    MOST_RESULTS_AT_ONCE = 1000,
    MOST_BYTES_AT_ONCE = 4 << 20, /* But for the result that passes it. */
    /* Their cores are held in memory, so more than this stops the slots. */
    MOST_UPLOADS_PER_SLOT = 4,
};
/* Runs are taken this far ahead, and results wait this long for company. */
static const Micros batch_time = SECOND;
static const Micros least_pause = 20 * MILLISECOND;

typedef struct {
    Work work;
    json_t *order; /* {lease, stub}, or an errand; and the session that it is from. */
    Hold *hold;    /* On its files, while it runs. */
    Report *report;
    json_t *result; /* As it is sent, */
    size_t size;    /* and about how many bytes that is. */
    int64_t run;
    Keep keep;
} Item;

struct Holdings {
    WorkSource source;
    const WorkerSpec *spec;
    Cancel *abort;
    Depot *depot;
    Slots *threads;
    GThreadPool *uploader;
    GThreadPool *builder;
    Link *upload_link;
    Link *build_link;
    char *upload_scratch;
    char *build_scratch;

    GMutex lock;
    GCond work;
    GCond news;
    GQueue waiting;
    GQueue started; /* Runs, and a build. */
    GQueue finished;
    bool building;
    int uploading;
    int64_t results;
    Micros usual_wall;
    bool urgent;
    bool closing;
};

static void item_free(void *data)
{
    Item *item = data;
    run_spec_free(item->work.spec);
    g_clear_pointer(&item->work.cancel, cancel_free);
    g_clear_pointer(&item->hold, hold_free);
    report_free(item->report);
    json_decref(item->order);
    json_decref(item->result);
    g_free(item);
}

static void tell(Holdings *holdings)
{
    holdings->urgent = true;
    g_cond_signal(&holdings->news);
}

/* Takes REASON. */
static Report *untested(char *reason)
{
    Report *report = report_new();
    report->result = (RunResult){.outcome = OUTCOME_INFRA, .reason = reason};
    return report;
}

/* Takes REPORT. One that the controller would refuse must not hold up all that follow it. */
static void set_result(Item *item, Report *report)
{
    json_t *told = wire_report(report);
    item->size = json_dumpb(told, NULL, 0, JSON_COMPACT);
    if (item->size > WIRE_LARGEST_RESULT) {
        json_decref(told);
        report_free(report);
        set_result(item, untested(g_strdup_printf(
                             "its cases and evidence are over the %s that a worker can send",
                             units_size(WIRE_LARGEST_RESULT).text)));
        return;
    }
    item->report = report;
    item->result = json_pack("{so}", "report", told);
}

/* Takes REPORT, which is NULL if the run was cancelled. */
static void end_run(Holdings *holdings, Item *item, Report *report)
{
    g_clear_pointer(&item->hold, hold_free);
    if (report)
        set_result(item, report);

    g_mutex_lock(&holdings->lock);
    g_queue_remove(&holdings->started, item);
    if (report) {
        json_object_set_new(item->result, "number", json_integer(++holdings->results));
        json_object_update(item->result, item->order);
        g_clear_pointer(&item->work.cancel, cancel_free);
        holdings->usual_wall = (holdings->usual_wall + MAX(item->report->result.wall, 1)) / 2;
        g_queue_push_tail(&holdings->finished, item);
    }
    if (holdings->waiting.length < (guint)holdings->spec->slots ||
        (report && item->report->failures->len))
        tell(holdings);
    g_mutex_unlock(&holdings->lock);
    if (!report)
        item_free(item);
}

static void start(Holdings *holdings, Item *item)
{
    item->work.cancel = cancel_new(holdings->abort);
    item->hold = hold_new();
    g_queue_push_tail(&holdings->started, item);
}

static Item *next_waiting(Holdings *holdings)
{
    g_mutex_lock(&holdings->lock);
    while (!holdings->waiting.length && !holdings->closing)
        g_cond_wait(&holdings->work, &holdings->lock);
    Item *item = holdings->closing ? NULL : g_queue_pop_head(&holdings->waiting);
    if (item)
        start(holdings, item);
    g_mutex_unlock(&holdings->lock);
    return item;
}

/* A broken worker fails fast, and would otherwise take all the runs there are. */
static void rest_after(Holdings *holdings, Outcome outcome)
{
    if (outcome == OUTCOME_INFRA)
        cancel_sleep(holdings->abort, SECOND);
}

static Work *take(WorkSource *source, G_GNUC_UNUSED int slot)
{
    Holdings *holdings = (Holdings *)source;
    for (Item *item; (item = next_waiting(holdings));) {
        const json_t *stub = json_object_get(item->order, "stub");
        g_autoptr(GError) error = NULL;
        g_autoptr(Job) job =
            depot_job(holdings->depot, json_get_text(item->order, "session") ?: "",
                      json_get_text(stub, "job") ?: "", item->hold, item->work.cancel, &error);
        if (job) {
            item->work.spec = wire_to_spec(stub, job);
            return &item->work;
        }
        /* A controller that has restarted knows nothing of the job, and needs no word of it. */
        bool lapsed = error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_CANCELLED);
        end_run(holdings, item, lapsed ? NULL : untested(g_strdup(error->message)));
        rest_after(holdings, lapsed ? OUTCOME_SKIP : OUTCOME_INFRA);
    }
    return NULL;
}

static void finish(WorkSource *source, Work *work, const Report *report)
{
    Outcome outcome = report ? report->result.outcome : OUTCOME_SKIP;
    end_run((Holdings *)source, (Item *)work, report ? report_ref(report) : NULL);
    rest_after((Holdings *)source, outcome);
}

static void upload(void *data, void *owner)
{
    Holdings *holdings = owner;
    Item *item = data;
    g_autoptr(GError) error = NULL;

    if (!upload_artifacts(holdings->upload_link, item->run, item->keep, item->report,
                          holdings->upload_scratch, holdings->abort, &error))
        log_notice("Not all files of run %" G_GINT64_FORMAT " were sent: %s", item->run,
                   error->message);
    item_free(item);

    g_mutex_lock(&holdings->lock);
    if (--holdings->uploading == 0)
        tell(holdings);
    g_mutex_unlock(&holdings->lock);
}

static void build(void *data, void *owner)
{
    Holdings *holdings = owner;
    Item *item = data;
    g_autoptr(GError) error = NULL;

    Workshop workshop = {holdings->depot, holdings->build_link, holdings->build_scratch,
                         holdings->spec};
    bool failed = !errand_run(item->order, &workshop, item->work.cancel, &error) &&
                  !cancel_is_set(item->work.cancel);
    if (failed)
        log_notice("A build is given back: %s", error->message);
    end_run(holdings, item, NULL);
    if (failed)
        cancel_sleep(holdings->abort, WIRE_LEASE / 3); /* So that another worker may take it. */

    g_mutex_lock(&holdings->lock);
    holdings->building = false;
    tell(holdings);
    g_mutex_unlock(&holdings->lock);
}

Holdings *holdings_new(const WorkerSpec *spec, const char *scratch, GError **error)
{
    g_autoptr(Link) upload_link = link_new(&spec->controller, error);
    Link *build_link = upload_link ? link_new(&spec->controller, error) : NULL;
    if (!build_link)
        return NULL;

    Holdings *holdings = g_new(Holdings, 1);
    *holdings = (Holdings){.source = {take, finish},
                           .spec = spec,
                           .abort = cancel_new(NULL),
                           .depot = depot_new(spec),
                           .uploader = g_thread_pool_new(upload, holdings, 1, FALSE, NULL),
                           .builder = g_thread_pool_new(build, holdings, 1, FALSE, NULL),
                           .upload_link = g_steal_pointer(&upload_link),
                           .build_link = build_link,
                           .upload_scratch = g_build_filename(scratch, "upload", NULL),
                           .build_scratch = g_build_filename(scratch, "build", NULL),
                           .usual_wall = 4 * batch_time};
    g_mutex_init(&holdings->lock);
    g_cond_init(&holdings->work);
    g_cond_init(&holdings->news);
    holdings->threads = slots_start(&holdings->source, spec->slots, scratch);
    return holdings;
}

void holdings_free(Holdings *holdings)
{
    g_mutex_lock(&holdings->lock);
    holdings->closing = true;
    g_cond_broadcast(&holdings->work);
    g_mutex_unlock(&holdings->lock);
    cancel_trigger(holdings->abort);

    slots_join(holdings->threads);
    g_thread_pool_free(holdings->uploader, FALSE, TRUE);
    g_thread_pool_free(holdings->builder, FALSE, TRUE);
    g_queue_clear_full(&holdings->waiting, item_free);
    g_queue_clear_full(&holdings->finished, item_free);
    link_free(holdings->upload_link);
    link_free(holdings->build_link);
    depot_free(holdings->depot);
    cancel_free(holdings->abort);
    g_mutex_clear(&holdings->lock);
    g_cond_clear(&holdings->work);
    g_cond_clear(&holdings->news);
    g_free(holdings->upload_scratch);
    g_free(holdings->build_scratch);
    g_free(holdings);
}

static void add_lease(void *item, void *leases)
{
    json_array_append(leases, json_object_get(((Item *)item)->order, "lease"));
}

static int64_t room_for(const Holdings *holdings)
{
    if (holdings->uploading > holdings->spec->slots * MOST_UPLOADS_PER_SLOT)
        return 0;
    int64_t ahead = MIN(batch_time / MAX(holdings->usual_wall, 1), MOST_AHEAD_PER_SLOT);
    return MAX(holdings->spec->slots * (1 + ahead) - holdings->waiting.length -
                   holdings->started.length,
               0);
}

bool holdings_describe(Holdings *holdings, json_t *request, bool leaving)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&holdings->lock);
    json_t *results = json_array();
    json_t *holding = json_array();

    if (leaving)
        g_queue_clear_full(&holdings->waiting, item_free);
    size_t bytes = 0;
    for (GList *link = holdings->finished.head; link; link = link->next) {
        Item *item = link->data;
        if (json_array_size(results) < MOST_RESULTS_AT_ONCE && bytes < MOST_BYTES_AT_ONCE)
            json_array_append(results, item->result);
        else
            add_lease(item, holding);
        bytes += item->size;
    }
    g_queue_foreach(&holdings->waiting, add_lease, holding);
    g_queue_foreach(&holdings->started, add_lease, holding);
    holdings->urgent = holdings->finished.length > json_array_size(results);

    bool idle = !json_array_size(holding) && !json_array_size(results) && !holdings->uploading;
    json_object_update_new(request,
                           json_pack("{so so sb sI sb sb}", "results", results, "holding", holding,
                                     "uploading", holdings->uploading > 0, "want",
                                     leaving ? 0 : room_for(holdings), "want_build",
                                     !leaving && !holdings->building, "wait", idle && !leaving));
    return idle;
}

static void acknowledge(Holdings *holdings, size_t count, const json_t *wanted)
{
    for (size_t next_wanted = 0; count--;) {
        Item *item = g_queue_pop_head(&holdings->finished);
        const json_t *wish = json_array_get(wanted, next_wanted);
        if (json_get_int(wish, "number") != json_get_int(item->result, "number")) {
            item_free(item);
            continue;
        }
        next_wanted++;
        item->run = json_get_int(wish, "run");
        item->keep = (Keep)json_get_int(wish, "keep");
        holdings->uploading++;
        g_thread_pool_push(holdings->uploader, item, NULL);
    }
}

static int has_lease(const void *item, const void *lease)
{
    return !json_equal(json_object_get(((const Item *)item)->order, "lease"), lease);
}

static void drop(Holdings *holdings, const json_t *lease)
{
    GList *started = g_queue_find_custom(&holdings->started, lease, has_lease);
    GList *waiting = g_queue_find_custom(&holdings->waiting, lease, has_lease);
    if (started)
        cancel_trigger(((Item *)started->data)->work.cancel);
    if (waiting) {
        item_free(waiting->data);
        g_queue_delete_link(&holdings->waiting, waiting);
    }
}

/* Unlike a run, a build is of no use to a controller that has restarted since it asked. */
static void cancel_if_orphaned(void *data, void *session)
{
    Item *item = data;
    if (!json_object_get(item->order, "stub") &&
        !json_equal(json_object_get(item->order, "session"), session))
        cancel_trigger(item->work.cancel);
}

static Item *item_new(json_t *order, json_t *session)
{
    Item *item = g_new0(Item, 1);
    json_object_set(order, "session", session);
    item->order = json_incref(order);
    return item;
}

void holdings_settle(Holdings *holdings, const json_t *request, const json_t *answer)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&holdings->lock);
    json_t *session = json_object_get(answer, "session");
    size_t i = 0;
    json_t *each = NULL;

    acknowledge(holdings, json_array_size(json_object_get(request, "results")),
                json_object_get(answer, "wanted"));
    json_array_foreach (json_object_get(answer, "drop"), i, each)
        drop(holdings, each);
    g_queue_foreach(&holdings->started, cancel_if_orphaned, session);
    json_array_foreach (json_object_get(answer, "runs"), i, each)
        g_queue_push_tail(&holdings->waiting, item_new(each, session));
    json_array_foreach (json_object_get(answer, "errands"), i, each) {
        Item *item = item_new(each, session);
        holdings->building = true;
        start(holdings, item);
        g_thread_pool_push(holdings->builder, item, NULL);
    }
    g_cond_broadcast(&holdings->work);
}

void holdings_await(Holdings *holdings)
{
    g_usleep(least_pause);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&holdings->lock);
    guint in_hand = holdings->waiting.length + holdings->started.length;

    /* With nothing in hand, it is the controller that does the waiting. */
    Micros pause = in_hand >= (guint)holdings->spec->slots ? batch_time
                   : in_hand || holdings->uploading        ? batch_time / 4
                                                           : 0;
    for (Micros deadline = clock_now() + pause; !holdings->urgent;)
        if (!g_cond_wait_until(&holdings->news, &holdings->lock, deadline))
            break;
}
