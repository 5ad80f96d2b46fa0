#include "workers/debug/debuggee.h"

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "workers/failure_evidence.h"
#include "workers/sandbox/sandbox.h"
#include "workers/stalls/records.h"

struct Debuggee {
    RunSpec *spec;
    char *scratch;
    Cancel *cancel;
    void *session;
    AgentLink *link; /* NULL while there is no run. */
    DebugStop stop;
    uint32_t serial;
};

Debuggee *debuggee_new(const RunSpec *spec, const char *scratch, Cancel *cancel, GError **error)
{
    g_autoptr(Debuggee) debuggee = g_new(Debuggee, 1);

    *debuggee = (Debuggee){run_spec_new(spec->job, spec->purpose, spec->seed, spec->timeout),
                           g_strdup(scratch), cancel, .stop.reason = STOP_GONE};
    debuggee->spec->debug_key = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    debuggee->spec->stalls = g_bytes_ref(spec->stalls);
    if (!files_remove(scratch, error) || !files_make_folder(scratch, error) ||
        !(debuggee->session = sandbox_engine.open(spec->job, scratch, NULL, cancel, error)))
        return NULL;
    return g_steal_pointer(&debuggee);
}

void debuggee_free(Debuggee *debuggee)
{
    if (!debuggee)
        return;
    if (debuggee->session)
        sandbox_engine.close(debuggee->session);
    files_remove(debuggee->scratch, NULL);
    g_free(debuggee->scratch);
    run_spec_free(debuggee->spec);
    g_free(debuggee);
}

const DebugStop *debuggee_stop(const Debuggee *debuggee)
{
    return &debuggee->stop;
}

static void mark_gone(Debuggee *debuggee)
{
    debuggee->link = NULL;
    debuggee->stop.reason = STOP_GONE;
}

/* Leaves MESSAGE empty if the run ends instead. What it prints was in the failure's log. */
static bool receive(Debuggee *debuggee, AgentMessage *message, GError **error)
{
    bool received = true;

    *message = (AgentMessage){0};
    while (received && message->type != MESSAGE_DEBUG && message->type != MESSAGE_ENDED)
        received = agent_link_receive(debuggee->link, message, debuggee->cancel, error);
    if (!received || message->type == MESSAGE_ENDED) {
        *message = (AgentMessage){0};
        mark_gone(debuggee);
    }
    return received;
}

static bool await_stop(Debuggee *debuggee, GError **error)
{
    AgentMessage message;

    if (!receive(debuggee, &message, error))
        return false;
    if (message.size == sizeof debuggee->stop)
        memcpy(&debuggee->stop, message.data, message.size);
    return true;
}

static bool send_request(Debuggee *debuggee, DebugRequest request, const void *data, size_t size,
                         GError **error)
{
    g_autoptr(GByteArray) packet = g_byte_array_new();

    if (!debuggee->link)
        return error_fail(error, "the replay has ended");
    g_byte_array_append(packet, (const guint8 *)&request, sizeof request);
    g_byte_array_append(packet, data, (guint)MIN(size, DEBUG_DATA_SIZE));
    return agent_link_send(debuggee->link, MESSAGE_DEBUG, packet->data, packet->len, NULL, error);
}

static Execution *kill_run(Debuggee *debuggee, GError **error)
{
    AgentLink *link = debuggee->link;

    mark_gone(debuggee);
    return agent_link_send(link, MESSAGE_KILL, NULL, 0, NULL, error)
               ? sandbox_finish(debuggee->session, debuggee->spec, debuggee->cancel, error)
               : NULL;
}

bool debuggee_restart(Debuggee *debuggee, Position latest, GError **error)
{
    if (debuggee->link) {
        g_autoptr(Execution) execution = kill_run(debuggee, error);
        if (!execution)
            return false;
    }
    debuggee->spec->debug_from = latest;
    debuggee->link = sandbox_start(debuggee->session, debuggee->spec, debuggee->cancel, error);
    return debuggee->link && await_stop(debuggee, error) &&
           (debuggee->link || error_fail(error, "the replay could not start its program"));
}

bool debuggee_go(Debuggee *debuggee, const DebugOrders *orders, GError **error)
{
    g_autofree DebugOrders *fresh = g_memdup2(orders, sizeof *orders);

    if (fresh)
        fresh->serial = ++debuggee->serial;
    return send_request(debuggee, (DebugRequest){.kind = fresh ? REQUEST_GO : REQUEST_CONTINUE},
                        fresh, fresh ? sizeof *fresh : 0, error) &&
           await_stop(debuggee, error);
}

bool debuggee_snapshot(Debuggee *debuggee, GError **error)
{
    DebugRequest request = {REQUEST_SNAPSHOT, .address = debuggee->stop.position};
    return send_request(debuggee, request, NULL, 0, error) && await_stop(debuggee, error);
}

GBytes *debuggee_ask(Debuggee *debuggee, DebugRequest request, GBytes *data)
{
    size_t size = 0;
    const void *bytes = data ? g_bytes_get_data(data, &size) : NULL;
    AgentMessage reply;

    if (!send_request(debuggee, request, bytes, size, NULL) || !receive(debuggee, &reply, NULL) ||
        reply.size < sizeof request)
        return g_bytes_new(NULL, 0);
    return g_bytes_new((const char *)reply.data + sizeof request,
                       MIN(reply.size - sizeof request, request.size));
}

GBytes *debuggee_ask_all(Debuggee *debuggee, RequestKind kind, GBytes *data)
{
    const size_t unit = kind == REQUEST_THREADS ? sizeof(DebugThread) : 1;
    const size_t most = DEBUG_DATA_SIZE / unit * unit;
    GByteArray *all = g_byte_array_new();

    for (size_t size = most; size == most;) {
        g_autoptr(GBytes) part =
            debuggee_ask(debuggee, (DebugRequest){kind, 0, all->len / unit, most}, data);
        const guint8 *bytes = g_bytes_get_data(part, &size);
        g_byte_array_append(all, bytes, (guint)size);
    }
    return g_byte_array_free_to_bytes(all);
}

char *debuggee_ask_text(Debuggee *debuggee, RequestKind kind)
{
    g_autoptr(GBytes) bytes = debuggee_ask_all(debuggee, kind, NULL);
    return g_strndup(g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes));
}

bool debuggee_read(Debuggee *debuggee, uint64_t address, void *into, size_t size)
{
    g_autoptr(GBytes) bytes =
        debuggee_ask(debuggee, (DebugRequest){REQUEST_READ_AS_GUEST, 0, address, size}, NULL);

    if (g_bytes_get_size(bytes) != size)
        return false;
    memcpy(into, g_bytes_get_data(bytes, NULL), size);
    return true;
}

GArray *debuggee_threads(Debuggee *debuggee, int pid)
{
    g_autoptr(GBytes) bytes = debuggee_ask_all(debuggee, REQUEST_THREADS, NULL);
    size_t size = 0;
    const DebugThread *all = g_bytes_get_data(bytes, &size);
    GArray *threads = records_new(DebugThread);

    for (size_t i = 0; i < size / sizeof *all; i++) {
        DebugThread thread = all[i];
        thread.name[sizeof thread.name - 1] = '\0';
        if (!pid || thread.pid == pid)
            g_array_append_val(threads, thread);
    }
    return threads;
}

bool debuggee_thread(Debuggee *debuggee, int tid, DebugThread *thread)
{
    g_autoptr(GArray) threads = debuggee_threads(debuggee, debuggee->stop.pid);

    each_record (DebugThread, other, threads)
        if (other->tid == tid) {
            *thread = *other;
            return true;
        }
    return false;
}

Thread *debuggee_stack(Debuggee *debuggee, int tid, GError **error)
{
    DebugThread wanted = {0};

    debuggee_thread(debuggee, tid, &wanted);
    if (!send_request(debuggee, (DebugRequest){.kind = REQUEST_CORE, .tid = tid}, NULL, 0, error) ||
        !await_stop(debuggee, error))
        return NULL;

    g_autoptr(Execution) execution = debuggee->link ? kill_run(debuggee, NULL) : NULL;
    g_autoptr(Evidence) evidence =
        execution ? failure_evidence_of_last_core(debuggee->spec->job, execution, debuggee->cancel)
                  : NULL;
    if (!evidence || evidence->threads->len == 0) {
        error_format(error, ERROR_FAILED, "the replay left no core to read a stack from");
        return NULL;
    }
    Thread *thread = g_ptr_array_steal_index(evidence->threads, 0);
    thread->signalled = false;
    if (!thread->name && *wanted.name)
        thread->name = g_strdup(wanted.name);
    return thread;
}
