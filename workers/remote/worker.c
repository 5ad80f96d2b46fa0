#include "workers/remote/worker.h"

#include "base/error.h"
#include "base/host.h"
#include "base/log.h"
#include "base/units.h"
#include "workers/remote/leases.h"
#include "workers/remote/wire.h"

static const Micros retry_pause = 500 * MILLISECOND;

typedef enum {
    CONTACT_UNTRIED,
    CONTACT_MADE,
    CONTACT_LOST,
} Contact;

typedef struct {
    const WorkerSpec *spec;
    ControllerClient *client;
    Leases *leases;
    char *instance;
    int64_t serial;
    int64_t delivered;
    Contact contact;
    Micros failed_at;    /* While contact is lost: when the last call failed, */
    Micros out_of_reach; /* and how long that has gone on. */
} Worker;

static json_t *introduction(Worker *worker, bool leaving)
{
    const WorkerSpec *spec = worker->spec;
    json_t *archs = json_array();
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++)
        json_array_append_new(archs, json_integer(spec->archs[engine]));
    return json_pack("{ss ss sI so si so sI sb sb}", "version", WIRE_VERSION, "instance",
                     worker->instance, "serial", ++worker->serial, "name", json_text(spec->name),
                     "slots", spec->slots, "archs", archs, "memory", host_memory() / 4 * 3,
                     "builds", spec->builds, "leaving", leaving);
}

static bool exchange(Worker *worker, const json_t *request, GError **error)
{
    char *text = json_dumps(request, JSON_COMPACT);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    g_autoptr(json_t) answer = client_call(
        worker->client, &(ClientCall){.what = "sync", .body = body, .once = true}, NULL, error);
    if (!answer)
        return false;

    leases_settle(worker->leases, request, answer);
    worker->delivered += (int64_t)json_array_size(json_object_get(request, "results"));
    if (worker->contact != CONTACT_MADE)
        log_notice("Working for %s", worker->spec->controller.url);
    worker->contact = CONTACT_MADE;
    worker->out_of_reach = 0;
    log_progress("%s results delivered", units_count(worker->delivered).text);
    return true;
}

/* False if it is no use trying again. */
static bool bear_with(Worker *worker, const GError *cause, bool leaving, GError **error)
{
    const WorkerSpec *spec = worker->spec;
    Micros give_up_after = leaving ? WIRE_LEASE : spec->give_up_after;

    if (error_is(cause, ERROR_USAGE) || error_is(cause, ERROR_NOT_FOUND))
        return error_fail(error, "%s", cause->message);
    /* No call takes longer to fail, unless this process was stopped meanwhile. */
    if (worker->contact == CONTACT_LOST)
        worker->out_of_reach += MIN(clock_now() - worker->failed_at, CLIENT_TIMEOUT + retry_pause);
    if (give_up_after && worker->out_of_reach > give_up_after)
        return error_fail(error, "%s has been out of reach for %s: %s", spec->controller.url,
                          units_time(give_up_after).text, cause->message);
    if (worker->contact != CONTACT_LOST)
        log_notice("Waiting for %s: %s", spec->controller.url, cause->message);
    worker->contact = CONTACT_LOST;
    worker->failed_at = clock_now();
    g_usleep(retry_pause);
    return true;
}

static bool converse(Worker *worker, Cancel *drain, GError **error)
{
    for (bool left = false;;) {
        bool leaving = cancel_is_set(drain);
        if (leaving && !left) {
            log_notice("Finishing the runs that have started");
            worker->out_of_reach = 0;
            left = true;
        }
        g_autoptr(json_t) request = introduction(worker, leaving);
        g_autoptr(GError) cause = NULL;
        bool idle = leases_describe(worker->leases, request, leaving);
        bool heard = exchange(worker, request, &cause);

        if (leaving && idle)
            return true;
        if (heard)
            leases_await(worker->leases);
        else if (!bear_with(worker, cause, leaving, error))
            return false;
    }
}

bool worker_run(const WorkerSpec *spec, const char *scratch, Cancel *drain, GError **error)
{
    g_autofree char *instance = g_uuid_string_random();
    g_autoptr(ControllerClient) client = client_new(&spec->controller, error);
    g_autoptr(Leases) leases = client ? leases_new(spec, scratch, error) : NULL;

    return leases && converse(&(Worker){spec, client, leases, .instance = instance}, drain, error);
}
