#include "workers/stalls/conflict_log.h"

#include "base/list.h"
#include "workers/stalls/records.h"

ConflictLog conflict_log_new(void)
{
    return (ConflictLog){records_new(LoggedThread), records_new(HoldWindow), records_new(Conflict),
                         records_new(LoggedCall)};
}

void conflict_log_clear(ConflictLog *log)
{
    g_array_unref(log->threads);
    g_array_unref(log->windows);
    g_array_unref(log->conflicts);
    g_array_unref(log->calls);
}

/* The uint32_t members that name a call, outside the calls themselves. */
static GPtrArray *list_references(ConflictLog *log)
{
    GPtrArray *references = g_ptr_array_new();

    each_record (LoggedThread, thread, log->threads) {
        g_ptr_array_add(references, &thread->end.call);
        g_ptr_array_add(references, &thread->opening);
    }
    each_record (HoldWindow, window, log->windows)
        g_ptr_array_add(references, &window->held.call);
    each_record (Conflict, conflict, log->conflicts) {
        g_ptr_array_add(references, &conflict->earlier.call);
        g_ptr_array_add(references, &conflict->later.call);
    }
    return references;
}

void conflict_log_tidy(ConflictLog *log)
{
    g_autoptr(GPtrArray) references = list_references(log);
    LoggedCall *calls = (LoggedCall *)log->calls->data;
    uint32_t count = log->calls->len, kept = 0;
    g_autofree uint32_t *numbers = g_new0(uint32_t, count + 1); /* First marks, then new numbers. */

    each_in (uint32_t, call, references) {
        *call = *call <= count ? *call : NO_CALL;
        numbers[*call] = true;
    }
    for (uint32_t call = count; call > 0; call--) {
        LoggedCall *logged = &calls[call - 1];
        logged->caller = logged->caller < call ? logged->caller : NO_CALL;
        numbers[logged->caller] |= numbers[call];
    }
    numbers[NO_CALL] = NO_CALL;
    for (uint32_t call = 1; call <= count; call++)
        if (numbers[call]) {
            calls[kept] = (LoggedCall){calls[call - 1].place, numbers[calls[call - 1].caller], 0};
            numbers[call] = ++kept;
        }
    g_array_set_size(log->calls, kept);
    each_in (uint32_t, call, references)
        *call = numbers[*call];
    each_record (LoggedThread, thread, log->threads)
        thread->name[sizeof thread->name - 1] = '\0';
}

void conflict_log_stack(const ConflictLog *log, const ThreadPoint *point, guint most,
                        GArray *places)
{
    if (point->place)
        g_array_append_val(places, point->place);
    for (uint32_t call = point->call; call != NO_CALL && most-- > 1;) {
        const LoggedCall *logged = records_at(log->calls, LoggedCall, call - 1);
        g_array_append_val(places, logged->place);
        call = logged->caller;
    }
}

const LoggedThread *conflict_log_thread(const ConflictLog *log, uint32_t id)
{
    each_record (const LoggedThread, thread, log->threads)
        if (thread->id == (id & ~IN_HANDLER))
            return thread;
    return NULL;
}

const LoggedThread *conflict_log_tid(const ConflictLog *log, int64_t tid)
{
    each_record (const LoggedThread, thread, log->threads)
        if (thread->tid == tid)
            return thread;
    return NULL;
}
