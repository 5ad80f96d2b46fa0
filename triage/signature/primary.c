#include "triage/signature/primary.h"

#include <signal.h>

#include "base/list.h"
#include "triage/name.h"
#include "triage/signature/hang.h"

/* How well a stack shows the culprit. */
typedef enum {
    STACK_EMPTY,
    STACK_UNNAMED,
    STACK_TOP_UNNAMED,
    STACK_NAMED,
} StackQuality;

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

static StackQuality stack_quality(const Thread *thread)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    if (!culprit)
        return stack->frames->len ? STACK_UNNAMED : STACK_EMPTY;
    return culprit == stack->frames->pdata[0] ? STACK_NAMED : STACK_TOP_UNNAMED;
}

const Thread *primary_logged_thread(const Finding *cause)
{
    const Thread *logged = NULL;
    int best = -1;
    for (guint i = 0; cause && i < cause->stacks->len && best < STACK_TOP_UNNAMED; i++) {
        /* Later stacks are of other threads, unless a heading such as "Native stacktrace" marks
         * them as another view of this one. */
        const Thread *stack = cause->stacks->pdata[i];
        if (i > 0 && stack->name && !name_listed(stack->name, "*tacktrace *Backtrace *frames"))
            continue;
        int score = (int)stack_quality(stack);
        if (score > best && (i == 0 || score >= STACK_TOP_UNNAMED)) {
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
    StackQuality in_log = stack_quality(logged), in_core = stack_quality(core);
    if (in_log < STACK_TOP_UNNAMED)
        return in_core >= in_log ? core : logged;
    return in_core == STACK_NAMED && (is_native || finding_is_signal(cause)) ? core : logged;
}

const Thread *primary_thread(const Evidence *evidence)
{
    if (!primary_is_hang(evidence))
        return primary_crashed_thread(evidence, primary_finding(evidence));
    StuckKind how;
    g_autoptr(GPtrArray) suspects = hang_find_stuck_threads(primary_hang_threads(evidence), &how);
    return suspects->len ? ((StuckThread *)suspects->pdata[0])->thread : signalled_thread(evidence);
}
