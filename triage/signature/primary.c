#include "triage/signature/primary.h"

#include <signal.h>

#include "base/list.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signals.h"
#include "triage/signature/hang.h"

/* How well a stack shows the culprit. */
typedef enum {
    STACK_EMPTY,
    STACK_UNNAMED,
    STACK_TOP_UNNAMED,
    STACK_NAMED,
} StackQuality;

static bool is_go_timeout(const Finding *finding)
{
    return g_str_has_prefix(finding->message, "test timed out after ");
}

/* The first finding, if in it the runtime says that it ended a program that hung. */
static const Finding *reported_hang(const Evidence *evidence)
{
    const Finding *first = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    bool is_hang = first && g_str_equal(first->format, "go") &&
                   (is_go_timeout(first) || g_str_equal(first->message, "SIGQUIT") ||
                    g_str_has_prefix(first->message, "all goroutines are asleep"));
    return is_hang ? first : NULL;
}

static bool may_be_cause(const Evidence *evidence, const Finding *finding)
{
    /* A line that only sounds fatal explains neither a hang nor a fault. */
    if (finding_is_general(finding) && !finding->asserted && !finding->stacks->len)
        return !evidence->hang && !signal_is_fault(evidence->signal);
    return !evidence->hang || finding->asserted || finding_field(finding, "kind");
}

const Finding *primary_finding(const Evidence *evidence)
{
    if (reported_hang(evidence))
        return NULL;
    each_in (const Finding, finding, evidence->findings)
        if (may_be_cause(evidence, finding))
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

/* Whether a goroutine runs a test. The others serve the tests, or all of the package. */
static bool runs_go_test(const Thread *thread)
{
    bool runs_test = false;
    each_in (const Frame, frame, thread->frames) {
        const char *name = frame->function ?: "";
        if (name_listed(name, "testing.runTests* testing.(*M).Run *.TestMain"))
            return false;
        runs_test |= name_listed(name, "testing.tRunner *.Test*");
    }
    return runs_test;
}

GPtrArray *primary_hang_threads(const Evidence *evidence)
{
    const Finding *report = reported_hang(evidence);
    if (report) {
        GPtrArray *threads = g_ptr_array_new();
        each_in (Thread, thread, report->stacks)
            if (!is_go_timeout(report) || runs_go_test(thread))
                g_ptr_array_add(threads, thread);
        return threads;
    }
    if (!evidence->threads->len)
        each_in (const Finding, finding, evidence->findings)
            if (finding->stacks->len)
                return g_ptr_array_ref(finding->stacks);
    return g_ptr_array_ref(evidence->threads);
}

bool primary_is_hang(const Evidence *evidence)
{
    if (reported_hang(evidence))
        return true;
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

/* Go prints the system stack apart from the goroutine's. NULL unless the fault is on it. */
static const Thread *go_runtime_stack(const Finding *cause)
{
    each_in (const Thread, thread, cause->stacks)
        if (thread->name && name_listed(thread->name, "runtime*") &&
            stack_quality(thread) == STACK_NAMED)
            return thread;
    return NULL;
}

/* A runtime that prints all its threads may start with an idle one, which failed no check. */
static bool is_idle(const Thread *thread)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    return !stack->aborted && !stack->handled &&
           trimmed_stack_skipped(stack, "*cond_wait* *cond_timedwait* epoll_wait");
}

const Thread *primary_logged_thread(const Finding *cause)
{
    if (cause && go_runtime_stack(cause))
        return go_runtime_stack(cause);
    const Thread *logged = NULL;
    int best = -1;
    for (guint i = 0; cause && i < cause->stacks->len && best < STACK_TOP_UNNAMED; i++) {
        /* Later stacks are of other threads, unless a heading such as "Native stacktrace" marks
         * them as another view of this one. */
        const Thread *stack = cause->stacks->pdata[i];
        if (i > 0 && stack->name &&
            !name_listed(stack->name, "*tacktrace *Backtrace *frames *frame *callstack"))
            continue;
        if (cause->asserted && is_idle(stack))
            continue;
        int score = (int)stack_quality(stack);
        if (score > best && (i == 0 || score >= STACK_TOP_UNNAMED)) {
            best = score;
            logged = stack;
        }
    }
    return logged;
}

static bool is_managed_stack(const Thread *thread)
{
    if (thread->name && name_listed(thread->name, "Managed* Java* Control*"))
        return true;
    return thread->frames->len && frame_is_managed(thread->frames->pdata[0]);
}

/* Whether it failed in a library or program, and not in code that a runtime generated. */
static bool fails_in_native_code(const Thread *thread)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    const TrimmedFrame *top = stack->frames->len ? stack->frames->pdata[0] : NULL;
    return top && top->frame->module && !top->frame->generated;
}

static const Thread *logged_managed_thread(const Evidence *evidence, const Finding *cause)
{
    each_in (const Finding, finding, evidence->findings)
        each_in (const Thread, thread, finding->stacks)
            if (is_managed_stack(thread) && (finding == cause || finding_is_signal(finding)))
                return thread;
    return NULL;
}

/* Whether a script itself asked for the abort, as with Node's process.abort(). */
static bool is_aborted_by_script(const Thread *thread)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    return culprit && !stack->handled &&
           g_str_equal(culprit->name, "v8::internal::FunctionCallbackArguments::Call") &&
           (stack->aborted || culprit != stack->frames->pdata[0]);
}

static const Thread *core_or_logged_thread(const Evidence *evidence, const Finding *cause)
{
    const Thread *core = signalled_thread(evidence), *logged = primary_logged_thread(cause);
    if (!core || !logged)
        return core ?: logged;
    if (finding_is_signal(cause) && is_managed_stack(logged) && fails_in_native_code(core))
        return core;
    /* A core has inlined and static functions, and the native code under a managed stack. But where
     * a runtime or sanitizer reported the failure itself, the core shows only how it shut down. */
    const Frame *top = logged->frames->len ? logged->frames->pdata[0] : NULL;
    bool is_native = top && top->module && !top->file && !strstr(cause->format, "sanitizer");
    StackQuality in_log = stack_quality(logged), in_core = stack_quality(core);
    if (in_log < STACK_TOP_UNNAMED)
        return in_core >= in_log ? core : logged;
    return in_core == STACK_NAMED && (is_native || finding_is_signal(cause)) ? core : logged;
}

const Thread *primary_crashed_thread(const Evidence *evidence, const Finding *cause)
{
    const Thread *thread = core_or_logged_thread(evidence, cause);
    const Thread *managed = cause ? logged_managed_thread(evidence, cause) : NULL;
    return thread && managed && is_aborted_by_script(thread) ? managed : thread;
}

GPtrArray *primary_managed_frames(const Evidence *evidence)
{
    GPtrArray *frames = g_ptr_array_new();
    const Finding *cause = primary_finding(evidence);
    const Thread *crashed =
        primary_is_hang(evidence) ? NULL : primary_crashed_thread(evidence, cause);
    if (!crashed || is_managed_stack(crashed))
        return frames;
    const Thread *logged = logged_managed_thread(evidence, cause);
    if (logged) {
        g_ptr_array_extend(frames, logged->frames, NULL, NULL);
    } else if (fails_in_native_code(crashed)) {
        /* CoreCLR and Node.js print nothing, but a perf map names the code that they generated. */
        each_in (Frame, frame, crashed->frames)
            if (frame->generated && frame->function)
                g_ptr_array_add(frames, frame);
    }
    return frames;
}

const Thread *primary_thread(const Evidence *evidence)
{
    if (!primary_is_hang(evidence))
        return primary_crashed_thread(evidence, primary_finding(evidence));
    StuckKind how;
    g_autoptr(GPtrArray) threads = primary_hang_threads(evidence);
    g_autoptr(GPtrArray) suspects = hang_find_stuck_threads(threads, &how);
    return suspects->len ? ((StuckThread *)suspects->pdata[0])->thread : signalled_thread(evidence);
}
