#include "workers/remote/leases.h"

#include "base/error.h"
#include "base/log.h"
#include "workers/remote/build_task.h"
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
    json_t *order;   /* {lease, stub}, or an errand; and the session that it is from. */
    CachePins *pins; /* On its files, while it runs. */
    RunReport *report;
    json_t *result; /* As it is sent, */
    size_t size;    /* and about how many bytes that is. */
    int64_t run;
    Keep keep;
} Item;

struct Leases {
    WorkSource source;
    const WorkerSpec *spec;
    Cancel *abort;
    Fetcher *fetcher;
    Slots *threads;
    GThreadPool *uploader;
    GThreadPool *builder;
    ControllerClient *upload_link;
    ControllerClient *build_link;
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
    g_clear_pointer(&item->pins, cache_pins_free);
    run_report_free(item->report);
    json_decref(item->order);
    json_decref(item->result);
    g_free(item);
}

static void tell(Leases *leases)
{
    leases->urgent = true;
    g_cond_signal(&leases->news);
}

/* Takes REASON. */
static RunReport *untested(char *reason)
{
    RunReport *report = run_report_new();
    report->result = (RunResult){.outcome = OUTCOME_INFRA, .reason = reason};
    return report;
}

/* Takes REPORT. One that the controller would refuse must not hold up all that follow it. */
static void set_result(Item *item, RunReport *report)
{
    json_t *told = wire_report(report);
    item->size = json_dumpb(told, NULL, 0, JSON_COMPACT);
    if (item->size > WIRE_LARGEST_RESULT) {
        json_decref(told);
        run_report_free(report);
        set_result(item, untested(g_strdup_printf(
                             "its cases and evidence are over the %s that a worker can send",
                             units_size(WIRE_LARGEST_RESULT).text)));
        return;
    }
    item->report = report;
    item->result = json_pack("{so}", "report", told);
}

/* Takes REPORT, which is NULL if the run was cancelled. */
static void end_run(Leases *leases, Item *item, RunReport *report)
{
    g_clear_pointer(&item->pins, cache_pins_free);
    if (report)
        set_result(item, report);

    g_mutex_lock(&leases->lock);
    g_queue_remove(&leases->started, item);
    if (report) {
        json_object_set_new(item->result, "number", json_integer(++leases->results));
        json_object_update(item->result, item->order);
        g_clear_pointer(&item->work.cancel, cancel_free);
        leases->usual_wall = (leases->usual_wall + MAX(item->report->result.wall, 1)) / 2;
        g_queue_push_tail(&leases->finished, item);
    }
    if (leases->waiting.length < (guint)leases->spec->slots ||
        (report && item->report->failures->len))
        tell(leases);
    g_mutex_unlock(&leases->lock);
    if (!report)
        item_free(item);
}

static void start(Leases *leases, Item *item)
{
    item->work.cancel = cancel_new(leases->abort);
    item->pins = cache_pins_new();
    g_queue_push_tail(&leases->started, item);
}

static Item *next_waiting(Leases *leases)
{
    g_mutex_lock(&leases->lock);
    while (!leases->waiting.length && !leases->closing)
        g_cond_wait(&leases->work, &leases->lock);
    Item *item = leases->closing ? NULL : g_queue_pop_head(&leases->waiting);
    if (item)
        start(leases, item);
    g_mutex_unlock(&leases->lock);
    return item;
}

/* A broken worker fails fast, and would otherwise take all the runs there are. */
static void rest_after(Leases *leases, Outcome outcome)
{
    if (outcome == OUTCOME_INFRA)
        cancel_sleep(leases->abort, SECOND);
}

static Work *take(WorkSource *source, G_GNUC_UNUSED int slot)
{
    Leases *leases = (Leases *)source;
    for (Item *item; (item = next_waiting(leases));) {
        const json_t *stub = json_object_get(item->order, "stub");
        g_autoptr(GError) error = NULL;
        g_autoptr(Job) job =
            fetcher_job(leases->fetcher, json_get_text(item->order, "session") ?: "",
                        json_get_text(stub, "job") ?: "", item->pins, item->work.cancel, &error);
        if (job) {
            item->work.spec = wire_to_spec(stub, job);
            return &item->work;
        }
        /* A controller that has restarted knows nothing of the job, and needs no word of it. */
        bool lapsed = error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_CANCELLED);
        end_run(leases, item, lapsed ? NULL : untested(g_strdup(error->message)));
        rest_after(leases, lapsed ? OUTCOME_SKIP : OUTCOME_INFRA);
    }
    return NULL;
}

static void finish(WorkSource *source, Work *work, const RunReport *report)
{
    Outcome outcome = report ? report->result.outcome : OUTCOME_SKIP;
    end_run((Leases *)source, (Item *)work, report ? run_report_ref(report) : NULL);
    rest_after((Leases *)source, outcome);
}

static void upload(void *data, void *owner)
{
    Leases *leases = owner;
    Item *item = data;
    g_autoptr(GError) error = NULL;

    if (!upload_artifacts(leases->upload_link, item->run, item->keep, item->report,
                          leases->upload_scratch, leases->abort, &error))
        log_notice("Not all files of run %" G_GINT64_FORMAT " were sent: %s", item->run,
                   error->message);
    item_free(item);

    g_mutex_lock(&leases->lock);
    if (--leases->uploading == 0)
        tell(leases);
    g_mutex_unlock(&leases->lock);
}

static void build(void *data, void *owner)
{
    Leases *leases = owner;
    Item *item = data;
    g_autoptr(GError) error = NULL;

    BuildHost host = {leases->fetcher, leases->build_link, leases->build_scratch, leases->spec};
    bool failed = !build_task_run(item->order, &host, item->work.cancel, &error) &&
                  !cancel_is_set(item->work.cancel);
    if (failed)
        log_notice("A build is given back: %s", error->message);
    end_run(leases, item, NULL);
    if (failed)
        cancel_sleep(leases->abort, WIRE_LEASE / 3); /* So that another worker may take it. */

    g_mutex_lock(&leases->lock);
    leases->building = false;
    tell(leases);
    g_mutex_unlock(&leases->lock);
}

Leases *leases_new(const WorkerSpec *spec, const char *scratch, GError **error)
{
    g_autoptr(ControllerClient) upload_link = client_new(&spec->controller, error);
    ControllerClient *build_link = upload_link ? client_new(&spec->controller, error) : NULL;
    if (!build_link)
        return NULL;

    Leases *leases = g_new(Leases, 1);
    *leases = (Leases){.source = {take, finish},
                       .spec = spec,
                       .abort = cancel_new(NULL),
                       .fetcher = fetcher_new(spec),
                       .uploader = g_thread_pool_new(upload, leases, 1, FALSE, NULL),
                       .builder = g_thread_pool_new(build, leases, 1, FALSE, NULL),
                       .upload_link = g_steal_pointer(&upload_link),
                       .build_link = build_link,
                       .upload_scratch = g_build_filename(scratch, "upload", NULL),
                       .build_scratch = g_build_filename(scratch, "build", NULL),
                       .usual_wall = 4 * batch_time};
    g_mutex_init(&leases->lock);
    g_cond_init(&leases->work);
    g_cond_init(&leases->news);
    leases->threads = slots_start(&leases->source, spec->slots, scratch);
    return leases;
}

void leases_free(Leases *leases)
{
    g_mutex_lock(&leases->lock);
    leases->closing = true;
    g_cond_broadcast(&leases->work);
    g_mutex_unlock(&leases->lock);
    cancel_trigger(leases->abort);

    slots_join(leases->threads);
    g_thread_pool_free(leases->uploader, FALSE, TRUE);
    g_thread_pool_free(leases->builder, FALSE, TRUE);
    g_queue_clear_full(&leases->waiting, item_free);
    g_queue_clear_full(&leases->finished, item_free);
    client_free(leases->upload_link);
    client_free(leases->build_link);
    fetcher_free(leases->fetcher);
    cancel_free(leases->abort);
    g_mutex_clear(&leases->lock);
    g_cond_clear(&leases->work);
    g_cond_clear(&leases->news);
    g_free(leases->upload_scratch);
    g_free(leases->build_scratch);
    g_free(leases);
}

static void add_lease(void *item, void *leases)
{
    json_array_append(leases, json_object_get(((Item *)item)->order, "lease"));
}

static int64_t room_for(const Leases *leases)
{
    if (leases->uploading > leases->spec->slots * MOST_UPLOADS_PER_SLOT)
        return 0;
    int64_t ahead = MIN(batch_time / MAX(leases->usual_wall, 1), MOST_AHEAD_PER_SLOT);
    return MAX(leases->spec->slots * (1 + ahead) - leases->waiting.length - leases->started.length,
               0);
}

bool leases_describe(Leases *leases, json_t *request, bool leaving)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&leases->lock);
    json_t *results = json_array();
    json_t *holding = json_array();

    if (leaving)
        g_queue_clear_full(&leases->waiting, item_free);
    size_t bytes = 0;
    for (GList *client = leases->finished.head; client; client = client->next) {
        Item *item = client->data;
        if (json_array_size(results) < MOST_RESULTS_AT_ONCE && bytes < MOST_BYTES_AT_ONCE)
            json_array_append(results, item->result);
        else
            add_lease(item, holding);
        bytes += item->size;
    }
    g_queue_foreach(&leases->waiting, add_lease, holding);
    g_queue_foreach(&leases->started, add_lease, holding);
    leases->urgent = leases->finished.length > json_array_size(results);

    bool idle = !json_array_size(holding) && !json_array_size(results) && !leases->uploading;
    json_object_update_new(request,
                           json_pack("{so so sb sI sb sb}", "results", results, "holding", holding,
                                     "uploading", leases->uploading > 0, "want",
                                     leaving ? 0 : room_for(leases), "want_build",
                                     !leaving && !leases->building, "wait", idle && !leaving));
    return idle;
}

static void acknowledge(Leases *leases, size_t count, const json_t *wanted)
{
    for (size_t next_wanted = 0; count--;) {
        Item *item = g_queue_pop_head(&leases->finished);
        const json_t *wish = json_array_get(wanted, next_wanted);
        if (json_get_int(wish, "number") != json_get_int(item->result, "number")) {
            item_free(item);
            continue;
        }
        next_wanted++;
        item->run = json_get_int(wish, "run");
        item->keep = (Keep)json_get_int(wish, "keep");
        leases->uploading++;
        g_thread_pool_push(leases->uploader, item, NULL);
    }
}

static int has_lease(const void *item, const void *lease)
{
    return !json_equal(json_object_get(((const Item *)item)->order, "lease"), lease);
}

static void drop(Leases *leases, const json_t *lease)
{
    GList *started = g_queue_find_custom(&leases->started, lease, has_lease);
    GList *waiting = g_queue_find_custom(&leases->waiting, lease, has_lease);
    if (started)
        cancel_trigger(((Item *)started->data)->work.cancel);
    if (waiting) {
        item_free(waiting->data);
        g_queue_delete_link(&leases->waiting, waiting);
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

void leases_settle(Leases *leases, const json_t *request, const json_t *answer)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&leases->lock);
    json_t *session = json_object_get(answer, "session");
    size_t i = 0;
    json_t *each = NULL;

    acknowledge(leases, json_array_size(json_object_get(request, "results")),
                json_object_get(answer, "wanted"));
    json_array_foreach (json_object_get(answer, "drop"), i, each)
        drop(leases, each);
    g_queue_foreach(&leases->started, cancel_if_orphaned, session);
    json_array_foreach (json_object_get(answer, "runs"), i, each)
        g_queue_push_tail(&leases->waiting, item_new(each, session));
    json_array_foreach (json_object_get(answer, "errands"), i, each) {
        Item *item = item_new(each, session);
        leases->building = true;
        start(leases, item);
        g_thread_pool_push(leases->builder, item, NULL);
    }
    g_cond_broadcast(&leases->work);
}

void leases_await(Leases *leases)
{
    g_usleep(least_pause);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&leases->lock);
    guint in_hand = leases->waiting.length + leases->started.length;

    /* With nothing in hand, it is the controller that does the waiting. */
    Micros pause = in_hand >= (guint)leases->spec->slots ? batch_time
                   : in_hand || leases->uploading        ? batch_time / 4
                                                         : 0;
    for (Micros deadline = clock_now() + pause; !leases->urgent;)
        if (!g_cond_wait_until(&leases->news, &leases->lock, deadline))
            break;
}
