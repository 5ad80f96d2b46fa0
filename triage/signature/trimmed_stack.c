#include "triage/signature/trimmed_stack.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signals.h"

enum {
    DEEPEST_REPORT = 64, /* Frames that reporting a failure may take. */
    /* A stack that ends in mid-recursion after this many frames was cut short by its printer. */
    OVERFLOW_CUT_DEPTH = 28,
    OVERFLOW_DEPTH = 200,
    LEAST_REPEATS = 3,
    LONGEST_CYCLE = 8,
};

/* In the names of handlers for signals that come at any time, and are no sign of failure. */
static const char timely_words[] =
    "alarm alrm sigalrm timer tick prof sigprof profiler profile sample "
    "sampler usr sigusr suspend resume preempt interrupt safepoint child chld sigchld int sigint "
    "term io async";
static const char crash_words[] = "crash crashed segv sigsegv segfault sigbus fault fatal dump "
                                  "exception abrt sigabrt backtrace death report";
static const char handler_words[] = "handler handle signal sig sighandler sigaction trap catch";

static void step_free(TrimmedFrame *step)
{
    g_free(step->name);
    g_free(step);
}

/* Whether the handler whose frames come before TRAMPOLINE went wrong itself, as a profiler's or a
 * collector's may, and was not reporting the failure of the code that it interrupted. A stack does
 * not say which signal it was, so this goes by what the handler did and by its name. */
static bool handler_is_culprit(const GPtrArray *all, guint trampoline)
{
    const TrimmedFrame *top = all->pdata[0], *handler = all->pdata[MAX(trampoline, 1) - 1];
    bool aborted = false;
    for (guint i = 0; i < MIN(all->len, DEEPEST_REPORT); i++) {
        const char *name = ((TrimmedFrame *)all->pdata[i])->name ?: "";
        if (i < trampoline ? name_has_word(name, crash_words) : g_str_equal(name, "abort"))
            return false;
        aborted |= g_str_equal(name, "abort");
    }
    if (!trampoline || !handler->name)
        return false;
    if (aborted)
        return name_has_word(handler->name, timely_words) ||
               !name_has_word(handler->name, handler_words);
    return top->frame->line && top->name && !frame_is_system(top->frame, top->name) &&
           !name_is_fatal(top->name) && !name_is_reporter(top->name);
}

/* Where the failure itself starts: below the last frame that is known to be reporting it. */
static guint skip_reporting(const GPtrArray *all, bool after_fault, TrimmedStack *stack)
{
    guint start = 0;
    for (guint i = 0; i < MIN(all->len, DEEPEST_REPORT); i++) {
        const TrimmedFrame *step = all->pdata[i];
        if (frame_is_trampoline(step->frame, step->name)) {
            if (!after_fault && !stack->handled && handler_is_culprit(all, i))
                break;
            start = i + 1;
            stack->handled = true;
            stack->aborted = false;
        } else if (step->name && name_is_fatal(step->name)) {
            start = i + 1;
            stack->aborted = true;
        }
    }
    return start;
}

/* A fault in a function is its own, whatever its name, unless dying is all that it is for. */
static bool reports_for_caller(const TrimmedStack *stack, const TrimmedFrame *step)
{
    if (!step->name || name_is_test(step->name))
        return false;
    return stack->aborted || stack->in_library
               ? name_is_reporter(step->name)
               : name_has_word(step->name, "fatal panic die abort fail unreachable");
}

static void add_step(TrimmedStack *stack, const TrimmedFrame *step)
{
    /* Where the culprit's own file is among the tests, so may the whole program's be. */
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    bool is_test = (step->name && name_is_test(step->name)) ||
                   (culprit && frame_in_tests(step->frame) && !frame_in_tests(culprit->frame));
    TrimmedFrame *kept = g_new(TrimmedFrame, 1);
    *kept = (TrimmedFrame){g_strdup(step->name), step->frame, is_test};
    g_ptr_array_add(stack->steps, kept);
}

/* Passes over what stands between the failure and the project's own code. */
static guint skip_to_culprit(const GPtrArray *all, guint start, TrimmedStack *stack)
{
    guint i = start;
    for (; i < all->len; i++) {
        const TrimmedFrame *step = all->pdata[i];
        const Frame *frame = step->frame;
        bool is_bad_call = !frame->function && !frame->module && !frame->generated;
        if (frame_is_system(frame, step->name) || (start == 0 && frame_may_be_handler(frame)))
            stack->in_library = true;
        else if (!is_bad_call && !frame->signal &&
                 !(i + 1 < all->len && reports_for_caller(stack, step)))
            break;
    }
    return i;
}

TrimmedStack *trimmed_stack_new(const Thread *thread)
{
    return trimmed_stack_for_finding(thread, NULL);
}

TrimmedStack *trimmed_stack_for_finding(const Thread *thread, const Finding *cause)
{
    g_autoptr(GPtrArray) all = list_new(step_free);
    each_in (const Frame, frame, thread->frames) {
        TrimmedFrame *step = g_new(TrimmedFrame, 1);
        *step = (TrimmedFrame){frame_name(frame), frame, false};
        g_ptr_array_add(all, step);
    }
    bool after_fault = signal_is_fault(signal_parse(finding_field(cause, "signal") ?: "0"));
    TrimmedStack *stack = g_new(TrimmedStack, 1);
    *stack = (TrimmedStack){.steps = list_new(step_free), .skipped = list_new(g_free)};
    guint first = skip_to_culprit(all, skip_reporting(all, after_fault, stack), stack);
    for (guint i = 0; i < all->len; i++) {
        const TrimmedFrame *step = all->pdata[i];
        if (i < first && step->name)
            g_ptr_array_add(stack->skipped, g_strdup(step->name));
        if (i >= first && step->frame->signal)
            break; /* What a handler interrupted did not call it. */
        if (i >= first && !frame_is_system(step->frame, step->name))
            add_step(stack, step);
    }
    return stack;
}

void trimmed_stack_free(TrimmedStack *stack)
{
    if (!stack)
        return;
    g_ptr_array_unref(stack->steps);
    g_ptr_array_unref(stack->skipped);
    g_free(stack);
}

const TrimmedFrame *trimmed_stack_culprit(const TrimmedStack *stack)
{
    each_in (const TrimmedFrame, step, stack->steps)
        if (step->name)
            return step;
    return NULL;
}

bool trimmed_stack_skipped(const TrimmedStack *stack, const char *list)
{
    each_in (const char, name, stack->skipped)
        if (name_listed(name, list))
            return true;
    return false;
}

GPtrArray *trimmed_stack_recursion(const TrimmedStack *stack, bool is_known)
{
    guint depth = stack->steps->len;
    if (!is_known && depth < OVERFLOW_CUT_DEPTH)
        return NULL;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) cycle = list_new(g_free);
    guint count = 0;
    each_in (const TrimmedFrame, step, stack->steps) {
        if (!step->name)
            continue;
        count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, step->name)) + 1;
        g_hash_table_insert(counts, step->name, GUINT_TO_POINTER(count));
        if (count == LEAST_REPEATS)
            g_ptr_array_add(cycle, g_strdup(step->name));
    }
    bool ends_in_cycle = count >= LEAST_REPEATS;
    if (!is_known && (!cycle->len || (depth < OVERFLOW_DEPTH && !ends_in_cycle)))
        return NULL;
    /* Some runtimes print the cycle once, and say that it repeats. */
    for (guint i = 0, wanted = cycle->len ? 0 : MIN(depth, LONGEST_CYCLE); i < wanted; i++) {
        const TrimmedFrame *step = stack->steps->pdata[i];
        if (step->name && !step->is_test && g_hash_table_remove(counts, step->name))
            g_ptr_array_add(cycle, g_strdup(step->name));
    }
    return g_steal_pointer(&cycle);
}
