#include "workers/debug/ending.h"

#include <sys/wait.h>

#include "base/list.h"
#include "workers/stalls/records.h"

enum {
    SHELL_SIGNAL_BASE = 128
};

static const Thread *find_in_core(const Evidence *evidence, int tid)
{
    each_in (const Thread, thread, evidence->threads)
        if (thread->id == tid)
            return thread;
    return NULL;
}

/* The process that the hang's core is of. With no core, the latest thread's. */
static bool find_hang(const GArray *stuck, const Evidence *evidence, TimelineSpan *span)
{
    int best = -1;

    each_record (DebugThread, thread, stuck) {
        const Thread *dumped = find_in_core(evidence, thread->tid);
        int score = dumped ? 1 + dumped->running : 0;
        if (score > best || best == 0)
            *span = (TimelineSpan){
                thread->pid, thread->from, {thread->last, thread->tid}, .kind = END_HANG};
        best = MAX(best, score);
    }
    return best >= 0;
}

static bool end_at(const DebugStop *event, TimelineSpan *span)
{
    if (event && event->reason == STOP_FATAL_SIGNAL)
        *span = (TimelineSpan){event->pid,
                               event->from,
                               {event->position, event->tid},
                               END_SIGNAL,
                               .detail = event->signal};
    else if (event)
        *span = (TimelineSpan){event->pid,
                               event->from,
                               {event->previous, event->tid},
                               END_EXIT,
                               .detail = WEXITSTATUS(event->detail)};
    return event != NULL;
}

/* The one that the core shows, or else the first of the same number. */
static const DebugStop *find_signal(const GArray *events, const Evidence *evidence)
{
    const DebugStop *first = NULL;

    each_record (DebugStop, event, events) {
        if (event->reason != STOP_FATAL_SIGNAL)
            continue;
        if (find_in_core(evidence, event->tid))
            return event;
        if (!first && event->signal == evidence->signal)
            first = event;
    }
    return first;
}

static int shell_status(const DebugStop *event)
{
    return event->reason == STOP_FATAL_SIGNAL ? SHELL_SIGNAL_BASE + event->signal
           : event->reason == STOP_EXIT && WIFEXITED(event->detail) ? WEXITSTATUS(event->detail)
                                                                    : -1;
}

/* The run's own end, or that of the child whose status a wrapper passed on. */
static const DebugStop *find_exit(const GArray *events)
{
    const DebugStop *chosen = NULL;

    for (guint i = events->len; i-- > 0;) {
        const DebugStop *event = records_at(events, DebugStop, i);
        if (chosen ? event->parent == chosen->pid && shell_status(chosen) != 0 &&
                         shell_status(event) == shell_status(chosen)
                   : shell_status(event) >= 0)
            chosen = event;
    }
    return chosen;
}

bool ending_find(const GArray *events, const GArray *stuck, const Evidence *evidence,
                 TimelineSpan *span)
{
    if (!evidence->hang && end_at(find_signal(events, evidence), span))
        return true;
    return stuck ? find_hang(stuck, evidence, span)
                 : !evidence->hang && end_at(find_exit(events), span);
}

bool ending_is_fault_exception(const Evidence *evidence)
{
    g_autofree char *text = evidence_to_text(evidence);
    return strstr(text, "NullReferenceException") || strstr(text, "AccessViolationException");
}
