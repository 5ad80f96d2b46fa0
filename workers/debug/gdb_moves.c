/* The packets of gdb's protocol that move through the run, and that say where to stop. */
#include "workers/debug/gdb_session.h"

#include "base/list.h"
#include "base/text.h"
#include "base/units.h"

enum {
    GDB_NO_SIGNAL = 0,
    GDB_SIGINT = 2,
    GDB_SIGTRAP = 5,
    FIRST_WATCHPOINT_TYPE = 2, /* Of a Z packet. */
};

static const struct {
    WatchKind kind;
    const char *reason;
} watchpoint_types[] = {
    {WATCH_CHANGES, "watch"}, {WATCH_READS, "rwatch"}, {WATCH_ACCESSES, "awatch"}};

/* The thread that it is about may have ended just there. */
static void reply_stop(GdbSession *session, int signal, int tid)
{
    bool exists = debuggee_thread(session->debuggee, tid, &(DebugThread){0});

    session->viewed_tid = exists ? tid : timeline_now(session->target.timeline)->tid;
    g_string_append_printf(session->reply, "T%02xthread:p%x.%x;", signal, session->pid,
                           session->viewed_tid);
}

static void reply_hit(GdbSession *session, const DebugHit *hit)
{
    reply_stop(session, GDB_SIGTRAP, hit->tid);
    if (hit->kind == HIT_BREAKPOINT)
        g_string_append(session->reply, "swbreak:;");
    for (size_t i = 0; hit->kind == HIT_WATCHPOINT && i < G_N_ELEMENTS(watchpoint_types); i++)
        if (watchpoint_types[i].kind ==
            session->traps.watchpoints[hit->watchpoint % MOST_WATCHPOINTS].kind)
            g_string_append_printf(session->reply, "%s:%" PRIx64 ";", watchpoint_types[i].reason,
                                   hit->address);
}

void gdb_report_stop(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    reply_stop(session, timeline_now(session->target.timeline)->gdb_signal ?: GDB_SIGTRAP,
               session->viewed_tid);
}

static void reply_arrival(GdbSession *session, const Move *move, const Arrival *arrival)
{
    int signal = timeline_now(session->target.timeline)->gdb_signal;
    int tid = session->traps.tid ?: arrival->tid;

    if (arrival->kind == ARRIVED_AT_HIT) {
        reply_hit(session, &arrival->hit);
    } else if (arrival->kind == ARRIVED_BY_STEP) {
        reply_stop(session, GDB_SIGTRAP, move->step);
    } else if (arrival->kind == ARRIVED_BY_INTERRUPT) {
        reply_stop(session, GDB_SIGINT, tid);
    } else if (arrival->kind == ARRIVED_AT_FAILURE && signal && tid == arrival->tid) {
        reply_stop(session, signal, tid);
    } else {
        reply_stop(session, GDB_SIGTRAP, tid);
        g_string_append_printf(session->reply, "replaylog:%s;", move->backwards ? "begin" : "end");
    }
}

/* The schedule cannot change, so other threads move even if gdb resumes ONLY one. But they then hit
 * nothing. gdb does that to step over a breakpoint, so a jump waits for the move after. */
static void make_move(GdbSession *session, bool backwards, int step, int only)
{
    Timeline *timeline = session->target.timeline;
    Arch arch = session->target.arch;
    Move move = {backwards,
                 step,
                 &session->traps,
                 .stops_short = arch == ARCH_ARM32 || arch == ARCH_AARCH64,
                 .is_interrupted = gdb_link_is_interrupted,
                 .data = &session->link};
    Arrival arrival;

    session->traps.tid = only;
    if (session->jump.position && !step) {
        if (timeline_seek(timeline, session->jump.position, &session->error))
            reply_stop(session, GDB_NO_SIGNAL, session->jump.tid);
        session->jump = (Landmark){0};
    } else if (timeline_move(timeline, &move, &arrival, &session->error)) {
        reply_arrival(session, &move, &arrival);
    }
}

/* From actions such as "s:p1.2;c". Signals are the run's own, so any that gdb names are ignored. */
void gdb_resume(GdbSession *session, const char *arguments)
{
    g_auto(GStrv) actions = g_strsplit(arguments, ";", -1);
    int step = 0, tid = 0;

    for (char **action = actions; *action; action++) {
        const char *thread = strchr(*action, ':');
        tid = thread++ ? gdb_take_thread(&thread) : 0;
        if (g_ascii_tolower(**action) == 's' && !step)
            step = tid ?: session->viewed_tid;
    }
    make_move(session, false, step, g_strv_length(actions) == 1 ? tid : 0);
}

void gdb_step(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    make_move(session, false, session->resumed_tid ?: session->viewed_tid, session->resumed_tid);
}

void gdb_continue(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    make_move(session, false, 0, session->resumed_tid);
}

void gdb_step_back(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    make_move(session, true, session->resumed_tid ?: session->viewed_tid, session->resumed_tid);
}

void gdb_continue_back(GdbSession *session, G_GNUC_UNUSED const char *arguments)
{
    make_move(session, true, 0, session->resumed_tid);
}

static bool change_breakpoint(Traps *traps, uint64_t address, bool inserts)
{
    for (uint32_t i = 0; !inserts && i < traps->breakpoint_count; i++)
        if (traps->breakpoints[i] == address) {
            traps->breakpoints[i] = traps->breakpoints[--traps->breakpoint_count];
            return true;
        }
    if (!inserts || traps->breakpoint_count == MOST_BREAKPOINTS)
        return false;
    traps->breakpoints[traps->breakpoint_count++] = address;
    return true;
}

static bool change_watchpoint(Traps *traps, Watchpoint watchpoint, bool inserts)
{
    for (uint32_t i = 0; !inserts && i < traps->watchpoint_count; i++)
        if (memcmp(&traps->watchpoints[i], &watchpoint, sizeof watchpoint) == 0) {
            traps->watchpoints[i] = traps->watchpoints[--traps->watchpoint_count];
            return true;
        }
    if (!inserts || traps->watchpoint_count == MOST_WATCHPOINTS)
        return false;
    traps->watchpoints[traps->watchpoint_count++] = watchpoint;
    return true;
}

static void change_trap(GdbSession *session, const char *arguments, bool inserts)
{
    uint64_t type = gdb_take_number(&arguments), address = gdb_take_number(&arguments);
    uint64_t size = gdb_take_number(&arguments), index = type - FIRST_WATCHPOINT_TYPE;
    bool changed =
        type < FIRST_WATCHPOINT_TYPE
            ? change_breakpoint(&session->traps, address, inserts)
            : index < G_N_ELEMENTS(watchpoint_types) && size <= LARGEST_WATCHPOINT &&
                  change_watchpoint(
                      &session->traps,
                      (Watchpoint){address, size, .kind = watchpoint_types[index].kind}, inserts);

    g_string_append(session->reply, changed ? "OK" : "E01");
}

void gdb_insert_trap(GdbSession *session, const char *arguments)
{
    change_trap(session, arguments, true);
}

void gdb_remove_trap(GdbSession *session, const char *arguments)
{
    change_trap(session, arguments, false);
}

static G_GNUC_PRINTF(2, 3) void say(GdbSession *session, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *line = text_printable(text);
    g_autoptr(GString) packet = g_string_new("O");

    gdb_append_hex(packet, line, strlen(line));
    gdb_link_send(&session->link, packet);
}

static bool choose_jump(GdbSession *session, const char *name)
{
    const TimelineSpan *span = timeline_span(session->target.timeline);
    guint64 position = 0;

    each_in (const Bookmark, bookmark, session->target.bookmarks)
        if (g_str_equal(bookmark->name, name)) {
            session->jump = bookmark->at;
            return true;
        }
    if (g_ascii_string_to_unsigned(name, 10, span->start, span->end.position, &position, NULL)) {
        session->jump = (Landmark){.position = position};
        return true;
    }
    say(session,
        "'%s' is not one of the `places`, nor a position from %" PRIu64 " to %" PRIu64 ".\n", name,
        span->start, span->end.position);
    return false;
}

void gdb_monitor(GdbSession *session, const char *arguments)
{
    const Timeline *timeline = session->target.timeline;
    const DebugStop *now = timeline_now(timeline);
    g_autofree char *command = gdb_parse_hex(arguments);
    bool done = true;

    if (g_str_has_prefix(command, "goto ")) {
        done = choose_jump(session, g_strstrip(command + strlen("goto ")));
    } else if (g_str_equal(command, "when")) {
        say(session, "Position %" PRIu64 ", after %s instructions; hash %016" PRIx64 "%s\n",
            now->position, units_count((int64_t)now->instructions).text, now->hash,
            timeline_has_diverged(timeline) ? "; not exact" : "");
    } else if (g_str_equal(command, "places")) {
        each_in (const Bookmark, bookmark, session->target.bookmarks)
            say(session, "%-8s %12" PRIu64 "  %s\n", bookmark->name, bookmark->at.position,
                bookmark->description);
    } else {
        say(session, "monitor when        The present position.\n"
                     "monitor places      The places that have names.\n"
                     "monitor goto PLACE  The next `continue` goes there, or to a position.\n");
    }
    g_string_append(session->reply, done ? "OK" : "E01");
}
