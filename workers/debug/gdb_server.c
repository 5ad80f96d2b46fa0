#include "workers/debug/gdb_server.h"

#include "workers/debug/gdb_session.h"
#include "workers/stalls/records.h"

int gdb_take_thread(const char **at)
{
    if (**at == 'p') {
        *at += strcspn(*at, ".;,");
        if (**at != '.')
            return 0;
        ++*at;
    }
    int tid = (int)gdb_take_number(at);
    return MAX(tid, 0);
}

static bool has_thread(GdbSession *session, int tid)
{
    return debuggee_thread(session->debuggee, tid, &(DebugThread){0});
}

static void check_thread(GdbSession *session, const char *arguments)
{
    g_string_append(session->reply,
                    has_thread(session, gdb_take_thread(&arguments)) ? "OK" : "E01");
}

static void view_thread(GdbSession *session, const char *arguments)
{
    session->viewed_tid = gdb_take_thread(&arguments) ?: session->viewed_tid;
    g_string_append(session->reply, "OK");
}

static void choose_resumed_thread(GdbSession *session, const char *arguments)
{
    session->resumed_tid = gdb_take_thread(&arguments);
    g_string_append(session->reply, "OK");
}

static void name_thread(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    g_string_append_printf(session->reply, "QCp%x.%x", session->pid, session->viewed_tid);
}

static void list_threads(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    g_autoptr(GArray) threads = debuggee_threads(session->debuggee, session->pid);

    each_record (DebugThread, thread, threads)
        g_string_append_printf(session->reply, "%cp%x.%x", session->reply->len ? ',' : 'm',
                               session->pid, thread->tid);
}

static void stop_acknowledging(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    session->link.acknowledges = false;
    g_string_append(session->reply, "OK");
}

static void end_session(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    session->has_ended = true;
    g_string_append(session->reply, "OK");
}

#define REFUSAL "E01"

/* The first row whose name starts a packet has its handler, or its whole reply. */
static const struct {
    const char *name;
    PacketHandler *handler;
    const char *reply;
} packets[] = {
    {"qSupported", .reply = "PacketSize=8000;QStartNoAckMode+;multiprocess+;swbreak+;hwbreak+;"
                            "ReverseStep+;ReverseContinue+;vContSupported+;qXfer:features:read+;"
                            "qXfer:auxv:read+;qXfer:exec-file:read+;qXfer:threads:read+;"
                            "qXfer:siginfo:read+"},
    {"QStartNoAckMode", .handler = stop_acknowledging},
    {"qAttached", .reply = "0"},
    {"qCRC", .reply = ""},
    {"qC", .handler = name_thread},
    {"qfThreadInfo", .handler = list_threads},
    {"qsThreadInfo", .reply = "l"},
    {"qXfer:", .handler = gdb_transfer},
    {"qSymbol:", .handler = gdb_take_symbol},
    {"qGetTLSAddr:", .handler = gdb_find_thread_local},
    {"qRcmd,", .handler = gdb_monitor},
    {"vFile:", .handler = gdb_access_file},
    {"vCont?", .reply = "vCont;c;C;s;S"},
    {"vCont;", .handler = gdb_resume},
    {"vKill", .handler = end_session},
    {"?", .handler = gdb_report_stop},
    {"Hg", .handler = view_thread},
    {"Hc", .handler = choose_resumed_thread},
    {"T", .handler = check_thread},
    {"g", .handler = gdb_read_registers},
    {"p", .handler = gdb_read_register},
    {"m", .handler = gdb_read_memory},
    {"G", .reply = REFUSAL},
    {"P", .reply = REFUSAL},
    {"M", .reply = REFUSAL},
    {"Z", .handler = gdb_insert_trap},
    {"z", .handler = gdb_remove_trap},
    {"c", .handler = gdb_continue},
    {"C", .handler = gdb_continue},
    {"s", .handler = gdb_step},
    {"S", .handler = gdb_step},
    {"bc", .handler = gdb_continue_back},
    {"bs", .handler = gdb_step_back},
    {"D", .handler = end_session},
    {"k", .handler = end_session},
};

/* An empty reply says that a packet is not known. */
static void answer(GdbSession *session, const char *packet)
{
    g_string_truncate(session->reply, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(packets); i++) {
        if (!g_str_has_prefix(packet, packets[i].name))
            continue;
        if (packets[i].handler)
            packets[i].handler(session, packet + strlen(packets[i].name));
        else
            g_string_append(session->reply, packets[i].reply);
        break;
    }
    if (!session->error)
        gdb_link_send(&session->link, session->reply);
}

bool gdb_server_serve(const GdbTarget *target, int socket, GError **error)
{
    const TimelineSpan *span = timeline_span(target->timeline);
    g_autoptr(GString) unread = g_string_new(NULL);
    g_autoptr(GString) reply = g_string_new(NULL);
    GdbSession session = {*target,   timeline_debuggee(target->timeline),
                          span->pid, {socket, target->cancel, true, unread},
                          reply,     .viewed_tid = span->end.tid};

    timeline_seek(target->timeline, span->end.position, &session.error);
    for (char *packet;
         !session.error && !session.has_ended && (packet = gdb_link_receive(&session.link));
         g_free(packet))
        answer(&session, packet);
    g_clear_pointer(&session.maps, g_bytes_unref);
    if (!session.error)
        return true;
    g_propagate_error(error, session.error);
    return false;
}
