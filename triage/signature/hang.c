/* A thread that spins keeps those that want its lock waiting; threads that wait for a lock keep
 * those that wait for work idle; and the main thread waits for them all. So the first of these
 * kinds that is present is taken as the cause. */
#include "triage/signature/hang.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/name.h"

enum {
    DEEPEST_SPIN_CALL = 4
};

static const struct {
    const char *calls;
    StuckKind stuck;
} blocking[] = {
    {"*pthread_join* *pthread_clockjoin* *thread::join *wait4 *waitpid *waitid testing.(*T).Run "
     "testing.(*T).Parallel sync.(*WaitGroup).Wait",
     STUCK_JOINING},
    {"*pthread_cond_* *condition_variable* *sem_wait* *sem_timedwait* *barrier_wait",
     STUCK_WAITING},
    {"*mutex_lock* *mutex_timedlock* *rwlock_* *lll_lock* *mutex::lock lockf* *flock *Mutex).Lock "
     "*Mutex).RLock",
     STUCK_LOCKING},
    {"*spin_lock *sched_yield", STUCK_SPINNING},
    {"*sleep* *pause", STUCK_SLEEPING},
    {"*poll *epoll_* *select* *accept* *read *recv* *sigwait* *sigtimedwait* *open*", STUCK_IDLE},
    {"*futex* syscall *sigsuspend *write *fcntl* *semop *semtimedop* *msgrcv", STUCK_WAITING},
};

static const char idle_words[] =
    "idle idler heartbeat watchdog ticker timer housekeeping background";
static const char work_words[] = "work job jobs task tasks";
static const char loop_words[] = "spin spinning spinner spinlock wait await loop poll retry until "
                                 "busy livelock forever drain acquire";

static void stuck_thread_free(StuckThread *stuck)
{
    trimmed_stack_free(stuck->stack);
    g_free(stuck);
}

static bool looks_idle(const TrimmedStack *stack)
{
    each_in (const TrimmedFrame, trimmed, stack->frames)
        if (trimmed->name && (name_has_word(trimmed->name, idle_words) ||
                              (name_has_word(trimmed->name, work_words) &&
                               name_has_word(trimmed->name, "wait next get take"))))
            return true;
    return false;
}

/* Go gives each goroutine's state in its heading, and leaves the runtime's frames out. */
static StuckKind goroutine_state(const char *heading)
{
    if (name_listed(heading, "*[running* *[runnable*"))
        return STUCK_SPINNING;
    return name_listed(heading, "*[sleep*") ? STUCK_SLEEPING : STUCK_WAITING;
}

static StuckKind how_stuck(const Thread *thread, const TrimmedStack *stack, bool knows_running)
{
    if (!stack->frames->len)
        return STUCK_NOWHERE;
    StuckKind stuck = STUCK_SPINNING;
    size_t row = 0;
    while (row < G_N_ELEMENTS(blocking) && !trimmed_stack_skipped(stack, blocking[row].calls))
        row++;
    if (row < G_N_ELEMENTS(blocking))
        stuck = blocking[row].stuck;
    else if (thread->name && g_str_has_prefix(thread->name, "goroutine "))
        stuck = goroutine_state(thread->name);
    else if (!thread->running && (knows_running || (stack->in_library && !stack->skipped->len)))
        stuck = STUCK_WAITING;
    bool may_idle = stuck == STUCK_WAITING || stuck == STUCK_SLEEPING || stuck == STUCK_SPINNING;
    return may_idle && looks_idle(stack) ? STUCK_IDLE : stuck;
}

/* Passes over the project's own wrappers of locks and waits. */
static bool is_wrapper(const TrimmedFrame *trimmed)
{
    if (!trimmed->name)
        return true;
    g_auto(GStrv) words = name_words(trimmed->name);
    return (name_is_helper(trimmed->name) && name_has_word(trimmed->name, "lock load get read")) ||
           (g_strv_length(words) <= 3 &&
            name_has_word(trimmed->name, "mutex futex cond condvar sem rwlock spinlock relax pause "
                                         "yield backoff sleep nap park"));
}

static void find_culprit(StuckThread *stuck, StuckKind how)
{
    const GPtrArray *frames = stuck->stack->frames;
    guint first = 0;
    while (first + 1 < frames->len && is_wrapper(frames->pdata[first]))
        first++;
    stuck->culprit = ((TrimmedFrame *)frames->pdata[first])->name ? first : 0;
    stuck->is_sure = how != STUCK_SPINNING;
    for (guint i = first; !stuck->is_sure && i < MIN(frames->len, first + DEEPEST_SPIN_CALL); i++) {
        const TrimmedFrame *trimmed = frames->pdata[i];
        if (trimmed->name && name_has_word(trimmed->name, loop_words) &&
            !name_has_word(trimmed->name, "main worker event thread run")) {
            stuck->culprit = i;
            stuck->is_sure = true;
        }
    }
}

GPtrArray *hang_find_stuck_threads(const GPtrArray *threads, StuckKind *how)
{
    bool knows_running = false;
    each_in (const Thread, thread, threads)
        knows_running |= thread->running;

    GPtrArray *suspects = list_new(stuck_thread_free);
    *how = STUCK_NOWHERE;
    each_in (const Thread, thread, threads) {
        g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
        StuckKind stuck = how_stuck(thread, stack, knows_running);
        if (stuck == STUCK_NOWHERE || stuck < *how)
            continue;
        if (stuck > *how)
            g_ptr_array_set_size(suspects, 0);
        *how = stuck;
        StuckThread *entry = g_new(StuckThread, 1);
        *entry = (StuckThread){.thread = thread, .stack = g_steal_pointer(&stack)};
        find_culprit(entry, stuck);
        g_ptr_array_add(suspects, entry);
    }
    return suspects;
}
