#include "workers/remote/worker.h"

#include "base/error.h"
#include "base/host.h"
#include "base/log.h"
#include "base/units.h"
#include "workers/remote/leases.h"

static const Micros retry_pause = 500 * MILLISECOND;

typedef enum {
    CONNECTION_UNTRIED,
    CONNECTION_UP,
    CONNECTION_LOST,
} ConnectionState;

typedef struct {
    const WorkerSpec *spec;
    ControllerClient *client;
    Leases *leases;
    char *instance;
    int64_t serial;
    int64_t delivered;
    ConnectionState connection;
    Micros failed_at;    /* When the last sync failed. */
    Micros out_of_reach; /* How long syncs have been failing. */
} WorkerLoop;

static SyncRequest *next_request(WorkerLoop *worker, bool leaving)
{
    const WorkerSpec *spec = worker->spec;
    SyncRequest *request = sync_request_new();
    request->instance = g_strdup(worker->instance);
    request->serial = ++worker->serial;
    request->name = g_strdup(spec->name);
    request->slots = spec->slots;
    memcpy(request->archs, spec->archs, sizeof request->archs);
    request->memory = host_memory() / 4 * 3;
    request->builds = spec->builds;
    request->leaving = leaving;
    return request;
}

static bool sync_once(WorkerLoop *worker, const SyncRequest *request, GError **error)
{
    g_autoptr(SyncAnswer) answer = client_sync(worker->client, request, error);
    if (!answer)
        return false;

    leases_apply_answer(worker->leases, answer, request->results->len);
    worker->delivered += request->results->len;
    if (worker->connection != CONNECTION_UP)
        log_notice("Working for %s", worker->spec->controller.url);
    worker->connection = CONNECTION_UP;
    worker->out_of_reach = 0;
    log_progress("%s results delivered", units_count(worker->delivered).text);
    return true;
}

/* After a sync has failed for CAUSE. False if it is no use trying again. */
static bool wait_to_retry(WorkerLoop *worker, const GError *cause, bool leaving, GError **error)
{
    const WorkerSpec *spec = worker->spec;
    Micros give_up_after = leaving ? WIRE_LEASE : spec->give_up_after;

    if (error_is(cause, ERROR_USAGE) || error_is(cause, ERROR_NOT_FOUND))
        return error_fail(error, "%s", cause->message);
    /* Capped at the longest that a call can take, to leave out time in which we were stopped. */
    if (worker->connection == CONNECTION_LOST)
        worker->out_of_reach += MIN(clock_now() - worker->failed_at, CLIENT_TIMEOUT + retry_pause);
    if (give_up_after && worker->out_of_reach > give_up_after)
        return error_fail(error, "%s has been out of reach for %s: %s", spec->controller.url,
                          units_time(give_up_after).text, cause->message);
    if (worker->connection != CONNECTION_LOST)
        log_notice(
            "Waiting for %s: %s%s", spec->controller.url, cause->message,
            g_str_has_prefix(spec->controller.url, "https://127.")
                ? "; a controller that listens on loopback is http://, unless it has --tls-cert"
                : "");
    worker->connection = CONNECTION_LOST;
    worker->failed_at = clock_now();
    g_usleep(retry_pause);
    return true;
}

static bool sync_until_drained(WorkerLoop *worker, Cancel *drain, GError **error)
{
    for (bool left = false;;) {
        bool leaving = cancel_is_set(drain);
        if (leaving && !left) {
            log_notice("Finishing the runs that have started");
            worker->out_of_reach = 0;
            left = true;
        }
        g_autoptr(SyncRequest) request = next_request(worker, leaving);
        g_autoptr(GError) cause = NULL;
        bool idle = leases_fill_request(worker->leases, request);
        bool answered = sync_once(worker, request, &cause);

        if (leaving && idle)
            return true;
        if (answered)
            leases_await_sync(worker->leases);
        else if (!wait_to_retry(worker, cause, leaving, error))
            return false;
    }
}

bool worker_run(const WorkerSpec *spec, const char *scratch, Cancel *drain, GError **error)
{
    g_autofree char *instance = g_uuid_string_random();
    g_autoptr(ControllerClient) client = client_new(&spec->controller, error);
    g_autoptr(Leases) leases = client ? leases_new(spec, scratch, error) : NULL;

    return leases && sync_until_drained(&(WorkerLoop){spec, client, leases, .instance = instance},
                                        drain, error);
}
