#include "workers/remote/leases.h"

#include "base/error.h"
#include "base/log.h"
#include "workers/remote/build_task.h"
#include "workers/remote/upload.h"
#include "workers/slots.h"

enum {
    MOST_AHEAD_PER_SLOT = 32,
    MOST_RESULTS_AT_ONCE = 1000,
    MOST_BYTES_AT_ONCE = 4 << 20, /* The last result in a request may go over this. */
    /* A core stays in memory until it is sent, so past this many no more runs are taken. */
    MOST_UPLOADS_PER_SLOT = 4,
};
/* The worker keeps this much work queued, and collects results for this long before a sync. */
static const Micros batch_time = SECOND;
static const Micros least_pause = 20 * MILLISECOND;

/* A run or a build. */
typedef struct {
    Work work;
    LeaseId lease;
    char *controller; /* The instance that handed it out. */
    WireBuild *build; /* NULL for a run. */
    WireRun *run;     /* Moves into `result` when the run ends. */
    CachePins *pins;  /* On its files, while it runs. */
    WireResult *result;
    size_t result_size; /* Roughly, in bytes of JSON. */
    WantedFiles wanted;
} LeasedTask;

struct Leases {
    WorkSource source;
    const WorkerSpec *spec;
    Cancel *abort;
    Fetcher *fetcher;
    Slots *threads;
    GThreadPool *uploader;
    GThreadPool *builder;
    ControllerClient *upload_client;
    ControllerClient *build_client;
    char *upload_scratch;
    char *build_scratch;

    GMutex lock;
    GCond work_arrived;
    GCond sync_due;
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

static void task_free(void *data)
{
    LeasedTask *task = data;
    run_spec_free(task->work.spec);
    g_clear_pointer(&task->work.cancel, cancel_free);
    g_clear_pointer(&task->pins, cache_pins_free);
    wire_build_free(task->build);
    wire_run_free(task->run);
    wire_result_free(task->result);
    g_free(task->controller);
    g_free(task);
}

static void request_sync(Leases *leases)
{
    leases->urgent = true;
    g_cond_signal(&leases->sync_due);
}

/* Takes REASON. */
static RunReport *infra_error(char *reason)
{
    RunReport *report = run_report_new();
    report->result = (RunResult){.outcome = OUTCOME_INFRA, .reason = reason};
    return report;
}

/* Takes REPORT, and gives it back unless the controller would refuse it for its size, which would
 * block all later results. An infra error then takes its place. */
static RunReport *limit_size(RunReport *report, size_t *size)
{
    *size = wire_report_size(report);
    if (*size <= WIRE_LARGEST_RESULT)
        return report;
    run_report_free(report);
    return limit_size(
        infra_error(g_strdup_printf("its cases and evidence are over the %s that a worker can send",
                                    units_size(WIRE_LARGEST_RESULT).text)),
        size);
}

/* Takes REPORT, which is NULL if the run was cancelled. */
static void end_task(Leases *leases, LeasedTask *task, RunReport *report)
{
    g_clear_pointer(&task->pins, cache_pins_free);
    if (report)
        report = limit_size(report, &task->result_size);

    g_mutex_lock(&leases->lock);
    g_queue_remove(&leases->started, task);
    if (report) {
        task->result = wire_result_new(++leases->results, g_steal_pointer(&task->run),
                                       task->controller, report);
        g_clear_pointer(&task->work.cancel, cancel_free);
        leases->usual_wall = (leases->usual_wall + MAX(report->result.wall, 1)) / 2;
        g_queue_push_tail(&leases->finished, task);
    }
    if (leases->waiting.length < (guint)leases->spec->slots || (report && report->failures->len))
        request_sync(leases);
    g_mutex_unlock(&leases->lock);
    if (!report)
        task_free(task);
}

static void start(Leases *leases, LeasedTask *task)
{
    task->work.cancel = cancel_new(leases->abort);
    task->pins = cache_pins_new();
    g_queue_push_tail(&leases->started, task);
}

static LeasedTask *next_waiting(Leases *leases)
{
    g_mutex_lock(&leases->lock);
    while (!leases->waiting.length && !leases->closing)
        g_cond_wait(&leases->work_arrived, &leases->lock);
    LeasedTask *task = leases->closing ? NULL : g_queue_pop_head(&leases->waiting);
    if (task)
        start(leases, task);
    g_mutex_unlock(&leases->lock);
    return task;
}

/* A broken worker fails fast, and would otherwise take all the runs there are. */
static void pause_after(Leases *leases, Outcome outcome)
{
    if (outcome == OUTCOME_INFRA)
        cancel_sleep(leases->abort, SECOND);
}

static Work *take(WorkSource *source, G_GNUC_UNUSED int slot)
{
    Leases *leases = (Leases *)source;
    for (LeasedTask *task; (task = next_waiting(leases));) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Job) job =
            fetcher_job(leases->fetcher, task->controller, task->run->spec.job ?: "", task->pins,
                        task->work.cancel, &error);
        if (job) {
            task->work.spec = wire_run_to_spec(task->run, job);
            return &task->work;
        }
        /* A controller that has restarted may not know the job, and expects no result for it. */
        bool lapsed = error_is(error, ERROR_NOT_FOUND) || error_is(error, ERROR_CANCELLED);
        end_task(leases, task, lapsed ? NULL : infra_error(g_strdup(error->message)));
        pause_after(leases, lapsed ? OUTCOME_SKIP : OUTCOME_INFRA);
    }
    return NULL;
}

static void finish(WorkSource *source, Work *work, RunReport *report)
{
    Outcome outcome = report ? report->result.outcome : OUTCOME_SKIP;
    end_task((Leases *)source, (LeasedTask *)work, report ? run_report_ref(report) : NULL);
    pause_after((Leases *)source, outcome);
}

static void upload(void *data, void *owner)
{
    Leases *leases = owner;
    LeasedTask *task = data;
    g_autoptr(GError) error = NULL;

    if (!upload_artifacts(leases->upload_client, task->wanted.run, task->wanted.keep,
                          task->result->report, leases->upload_scratch, leases->abort, &error))
        log_notice("Not all files of run %" G_GINT64_FORMAT " were sent: %s", task->wanted.run,
                   error->message);
    task_free(task);

    g_mutex_lock(&leases->lock);
    if (--leases->uploading == 0)
        request_sync(leases);
    g_mutex_unlock(&leases->lock);
}

static void build(void *data, void *owner)
{
    Leases *leases = owner;
    LeasedTask *task = data;
    g_autoptr(GError) error = NULL;

    BuildHost host = {leases->fetcher, leases->build_client, leases->build_scratch, leases->spec};
    bool failed = !build_task_run(task->build, &host, task->work.cancel, &error) &&
                  !cancel_is_set(task->work.cancel);
    if (failed)
        log_notice("A build is given back: %s", error->message);
    end_task(leases, task, NULL);
    if (failed)
        cancel_sleep(leases->abort, WIRE_LEASE / 3); /* So that another worker may take it. */

    g_mutex_lock(&leases->lock);
    leases->building = false;
    request_sync(leases);
    g_mutex_unlock(&leases->lock);
}

Leases *leases_new(const WorkerSpec *spec, const char *scratch, GError **error)
{
    g_autoptr(ControllerClient) upload_client = client_new(&spec->controller, error);
    ControllerClient *build_client = upload_client ? client_new(&spec->controller, error) : NULL;
    if (!build_client)
        return NULL;

    Leases *leases = g_new(Leases, 1);
    *leases = (Leases){.source = {take, finish},
                       .spec = spec,
                       .abort = cancel_new(NULL),
                       .fetcher = fetcher_new(spec),
                       .uploader = g_thread_pool_new(upload, leases, 1, FALSE, NULL),
                       .builder = g_thread_pool_new(build, leases, 1, FALSE, NULL),
                       .upload_client = g_steal_pointer(&upload_client),
                       .build_client = build_client,
                       .upload_scratch = g_build_filename(scratch, "upload", NULL),
                       .build_scratch = g_build_filename(scratch, "build", NULL),
                       .usual_wall = 4 * batch_time};
    g_mutex_init(&leases->lock);
    g_cond_init(&leases->work_arrived);
    g_cond_init(&leases->sync_due);
    leases->threads = slots_start(&leases->source, spec->slots, scratch);
    return leases;
}

void leases_free(Leases *leases)
{
    g_mutex_lock(&leases->lock);
    leases->closing = true;
    g_cond_broadcast(&leases->work_arrived);
    g_mutex_unlock(&leases->lock);
    cancel_trigger(leases->abort);

    slots_join(leases->threads);
    g_thread_pool_free(leases->uploader, FALSE, TRUE);
    g_thread_pool_free(leases->builder, FALSE, TRUE);
    g_queue_clear_full(&leases->waiting, task_free);
    g_queue_clear_full(&leases->finished, task_free);
    client_free(leases->upload_client);
    client_free(leases->build_client);
    fetcher_free(leases->fetcher);
    cancel_free(leases->abort);
    g_mutex_clear(&leases->lock);
    g_cond_clear(&leases->work_arrived);
    g_cond_clear(&leases->sync_due);
    g_free(leases->upload_scratch);
    g_free(leases->build_scratch);
    g_free(leases);
}

static void add_lease(void *task, void *held)
{
    g_array_append_val((GArray *)held, ((LeasedTask *)task)->lease);
}

static int64_t runs_wanted(const Leases *leases)
{
    if (leases->uploading > leases->spec->slots * MOST_UPLOADS_PER_SLOT)
        return 0;
    int64_t ahead = MIN(batch_time / MAX(leases->usual_wall, 1), MOST_AHEAD_PER_SLOT);
    return MAX(leases->spec->slots * (1 + ahead) - leases->waiting.length - leases->started.length,
               0);
}

bool leases_fill_request(Leases *leases, SyncRequest *request)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&leases->lock);
    bool leaving = request->leaving;

    if (leaving)
        g_queue_clear_full(&leases->waiting, task_free);
    size_t bytes = 0;
    for (GList *link = leases->finished.head; link; link = link->next) {
        LeasedTask *task = link->data;
        if (request->results->len < MOST_RESULTS_AT_ONCE && bytes < MOST_BYTES_AT_ONCE)
            g_ptr_array_add(request->results, task->result);
        else
            add_lease(task, request->held);
        bytes += task->result_size;
    }
    g_queue_foreach(&leases->waiting, add_lease, request->held);
    g_queue_foreach(&leases->started, add_lease, request->held);
    leases->urgent = leases->finished.length > request->results->len;

    bool idle = !request->held->len && !request->results->len && !leases->uploading;
    request->uploading = leases->uploading > 0;
    request->runs_wanted = leaving ? 0 : runs_wanted(leases);
    request->build_wanted = !leaving && !leases->building;
    request->wait = idle && !leaving;
    return idle;
}

/* Forgets the first COUNT results, except that those whose files are wanted go to the uploader. */
static void acknowledge(Leases *leases, guint count, const GPtrArray *wanted)
{
    for (guint next = 0; count--;) {
        LeasedTask *task = g_queue_pop_head(&leases->finished);
        const WantedFiles *files = next < wanted->len ? wanted->pdata[next] : NULL;
        if (!files || files->number != task->result->number) {
            task_free(task);
            continue;
        }
        next++;
        task->wanted = *files;
        leases->uploading++;
        g_thread_pool_push(leases->uploader, task, NULL);
    }
}

static int compare_lease(const void *task, const void *lease)
{
    return ((const LeasedTask *)task)->lease != *(const LeaseId *)lease;
}

static void cancel_lease(Leases *leases, LeaseId lease)
{
    GList *started = g_queue_find_custom(&leases->started, &lease, compare_lease);
    GList *waiting = g_queue_find_custom(&leases->waiting, &lease, compare_lease);
    if (started)
        cancel_trigger(((LeasedTask *)started->data)->work.cancel);
    if (waiting) {
        task_free(waiting->data);
        g_queue_delete_link(&leases->waiting, waiting);
    }
}

/* Unlike a run, a build is of no use to a controller that has restarted since it asked. */
static void cancel_if_orphaned(void *data, void *controller)
{
    LeasedTask *task = data;
    if (task->build && !g_str_equal(task->controller, controller))
        cancel_trigger(task->work.cancel);
}

static LeasedTask *task_new(LeaseId lease, const char *controller)
{
    LeasedTask *task = g_new(LeasedTask, 1);
    *task = (LeasedTask){.lease = lease, .controller = g_strdup(controller)};
    return task;
}

void leases_apply_answer(Leases *leases, SyncAnswer *answer, guint acknowledged)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&leases->lock);

    acknowledge(leases, acknowledged, answer->wanted);
    for (guint i = 0; i < answer->cancelled->len; i++)
        cancel_lease(leases, g_array_index(answer->cancelled, LeaseId, i));
    g_queue_foreach(&leases->started, cancel_if_orphaned, answer->controller);
    for (guint i = 0; i < answer->runs->len; i++) {
        WireRun *run = g_steal_pointer(&answer->runs->pdata[i]);
        LeasedTask *task = task_new(run->lease, answer->controller);
        task->run = run;
        g_queue_push_tail(&leases->waiting, task);
    }
    for (guint i = 0; i < answer->builds->len; i++) {
        WireBuild *remote_build = g_steal_pointer(&answer->builds->pdata[i]);
        LeasedTask *task = task_new(remote_build->lease, answer->controller);
        task->build = remote_build;
        leases->building = true;
        start(leases, task);
        g_thread_pool_push(leases->builder, task, NULL);
    }
    g_cond_broadcast(&leases->work_arrived);
}

void leases_await_sync(Leases *leases)
{
    g_usleep(least_pause);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&leases->lock);
    guint held = leases->waiting.length + leases->started.length;

    /* An idle worker syncs at once, since the controller delays its answer until there is work. */
    Micros pause = held >= (guint)leases->spec->slots ? batch_time
                   : held || leases->uploading        ? batch_time / 4
                                                      : 0;
    for (Micros deadline = clock_now() + pause; !leases->urgent;)
        if (!g_cond_wait_until(&leases->sync_due, &leases->lock, deadline))
            break;
}
