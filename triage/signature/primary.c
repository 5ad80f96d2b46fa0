#include "triage/signature/primary.h"

#include <signal.h>

#include "base/list.h"
#include "triage/name.h"
#include "triage/signature/hang.h"

/* How well a stack shows the culprit. */
enum {
    CLEAR_OF_NOTHING,
    CLEAR_OF_PLACE,
    CLEAR_BELOW_TOP,
    CLEAR,
};

const Finding *primary_finding(const Evidence *evidence)
{
    each_in (const Finding, finding, evidence->findings)
        if (!evidence->hang || finding->asserted || finding_field(finding, "kind"))
            return finding;
    return NULL;
}

static const Thread *signalled_thread(const Evidence *evidence)
{
    each_in (const Thread, thread, evidence->threads)
        if (thread->signalled)
            return thread;
    return evidence->threads->len ? evidence->threads->pdata[0] : NULL;
}

const GPtrArray *primary_hang_threads(const Evidence *evidence)
{
    if (!evidence->threads->len)
        each_in (const Finding, finding, evidence->findings)
            if (finding->stacks->len)
                return finding->stacks;
    return evidence->threads;
}

bool primary_is_hang(const Evidence *evidence)
{
    if (primary_finding(evidence))
        return false;
    const Thread *thread = signalled_thread(evidence);
    if (evidence->hang || !thread || evidence->signal == SIGQUIT)
        return evidence->hang || thread;
    if (evidence->core_cut_off)
        return false;
    if (evidence->signal != SIGABRT && evidence->signal != SIGTRAP && evidence->signal != 0)
        return false;
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    if (stack->aborted || stack->handled || trimmed_stack_skipped(stack, "*kill*"))
        return false;
    if (stack->in_library)
        return stack->skipped->len > 0;
    return evidence->signal != SIGTRAP && trimmed_stack_culprit(stack);
}

static int clarity(const Thread *thread)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    if (!culprit)
        return stack->steps->len ? CLEAR_OF_PLACE : CLEAR_OF_NOTHING;
    return culprit == stack->steps->pdata[0] ? CLEAR : CLEAR_BELOW_TOP;
}

const Thread *primary_logged_thread(const Finding *cause)
{
    const Thread *logged = NULL;
    int best = -1;
    for (guint i = 0; cause && i < cause->stacks->len && best < CLEAR_BELOW_TOP; i++) {
        /* Other stacks are other threads', unless they say that they are another view of this. */
        const Thread *stack = cause->stacks->pdata[i];
        if (i > 0 && stack->name && !name_listed(stack->name, "*tacktrace *Backtrace *frames"))
            continue;
        int score = clarity(stack);
        if (score > best && (i == 0 || score >= CLEAR_BELOW_TOP)) {
            best = score;
            logged = stack;
        }
    }
    return logged;
}

const Thread *primary_crashed_thread(const Evidence *evidence, const Finding *cause)
{
    const Thread *core = signalled_thread(evidence), *logged = primary_logged_thread(cause);
    if (!core || !logged)
        return core ?: logged;
    /* A core has inlined and static functions, and the native code under a managed stack. But where
     * a runtime or sanitizer reported the failure itself, the core shows only how it shut down. */
    const Frame *top = logged->frames->len ? logged->frames->pdata[0] : NULL;
    bool is_native = top && top->module && !top->file && !strstr(cause->format, "sanitizer");
    int in_log = clarity(logged), in_core = clarity(core);
    if (in_log < CLEAR_BELOW_TOP)
        return in_core >= in_log ? core : logged;
    return in_core == CLEAR && (is_native || finding_is_signal(cause)) ? core : logged;
}

const Thread *primary_thread(const Evidence *evidence)
{
    if (!primary_is_hang(evidence))
        return primary_crashed_thread(evidence, primary_finding(evidence));
    Stuck how;
    g_autoptr(GPtrArray) suspects = hang_find_stuck_threads(primary_hang_threads(evidence), &how);
    return suspects->len ? ((StuckThread *)suspects->pdata[0])->thread : signalled_thread(evidence);
}
