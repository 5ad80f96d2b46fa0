#include "triage/signature/trimmed_stack.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signals.h"

enum {
    DEEPEST_REPORT = 64, /* The most frames that reporting a failure may add. */
    /* A stack that ends in mid-recursion after this many frames was cut short by its printer. */
    OVERFLOW_CUT_DEPTH = 28,
    OVERFLOW_DEPTH = 200,
    DEEPEST_CHECK = 8, /* Frames from abort() to the check that failed. */
    LONGEST_CHECK = 3, /* Lines that a check may take up. */
    LEAST_REPEATS = 3,
    LONGEST_CYCLE = 8,
};

/* Words in the names of handlers for routine signals, such as timers, which are no sign of failure.
 */
static const char routine_signal_words[] =
    "alarm alrm sigalrm timer tick prof sigprof profiler profile sample "
    "sampler usr sigusr suspend resume preempt interrupt safepoint child chld sigchld int sigint "
    "term io async";
static const char crash_words[] = "crash crashed segv sigsegv segfault sigbus fault fatal dump "
                                  "exception abrt sigabrt backtrace death report";
static const char handler_words[] = "handler handle signal sig sighandler sigaction trap catch";

/* Where Go's runtime throws because of what the program did. */
static const char go_entry_points[] =
    "runtime.map* runtime.cgocall runtime.asmcgocall runtime.newstack runtime.sys* "
    "runtime.mem* runtime.checkdead runtime.checkptr* runtime.chan* runtime.panic* "
    "runtime.goPanic*";

static TrimmedFrame *trimmed_frame_new(const Frame *frame)
{
    TrimmedFrame *trimmed = g_new(TrimmedFrame, 1);
    *trimmed = (TrimmedFrame){frame_name(frame), frame, false};
    return trimmed;
}

static void trimmed_frame_free(TrimmedFrame *trimmed)
{
    g_free(trimmed->name);
    g_free(trimmed);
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
        if (i <= trampoline ? name_has_word(name, crash_words) : g_str_equal(name, "abort"))
            return false;
        aborted |= g_str_equal(name, "abort");
    }
    if (!trampoline || !handler->name)
        return false;
    if (aborted)
        return name_has_word(handler->name, routine_signal_words) ||
               !name_has_word(handler->name, handler_words);
    return top->frame->line && top->name && !frame_is_system(top->frame, top->name) &&
           !name_is_fatal(top->name) && !name_is_reporter(top->name);
}

/* The index of the first frame below those that only report the failure, such as abort() or a crash
 * handler. */
static guint skip_reporting(const GPtrArray *all, bool after_fault, TrimmedStack *stack)
{
    guint start = 0;
    for (guint i = 0; i < MIN(all->len, DEEPEST_REPORT); i++) {
        const TrimmedFrame *trimmed = all->pdata[i];
        if (frame_is_trampoline(trimmed->frame, trimmed->name)) {
            if (!after_fault && !stack->handled && handler_is_culprit(all, i))
                break;
            start = i + 1;
            stack->handled = true;
            stack->aborted = false;
        } else if (trimmed->name && name_is_fatal(trimmed->name)) {
            start = i + 1;
            stack->aborted = true;
        }
    }
    return start;
}

/* Whether the frame only reports a failure that its caller found. If it crashed by itself, and not
 * through abort() or a library, only a name such as fatal_error() counts. */
static bool reports_for_caller(const TrimmedStack *stack, const TrimmedFrame *trimmed, bool is_last)
{
    if (!trimmed->name ||
        (name_is_test(trimmed->name) && !g_str_has_prefix(name_last(trimmed->name), "assert")))
        return false;
    if (name_is_crash_handler(trimmed->name))
        return true;
    if (stack->aborted || stack->reported)
        return name_is_reporter(trimmed->name);
    return !is_last && (stack->in_library
                            ? name_is_reporter(trimmed->name)
                            : name_has_word(trimmed->name, "fatal panic abort fail unreachable") ||
                                  name_listed(trimmed->name, "die *_die *::Die"));
}

static void keep_frame(TrimmedStack *stack, const TrimmedFrame *trimmed)
{
    /* If the culprit itself is in a tests folder, the whole program may be, so the folder proves
     * nothing. */
    const TrimmedFrame *culprit = trimmed_stack_culprit(stack);
    bool is_test = (trimmed->name && name_is_test(trimmed->name)) ||
                   (culprit && frame_in_tests(trimmed->frame) && !frame_in_tests(culprit->frame));
    TrimmedFrame *kept = g_new(TrimmedFrame, 1);
    *kept = (TrimmedFrame){g_strdup(trimmed->name), trimmed->frame, is_test};
    g_ptr_array_add(stack->frames, kept);
}

static bool is_library(const TrimmedStack *stack, const TrimmedFrame *trimmed)
{
    return frame_is_system(trimmed->frame, trimmed->name) &&
           !(stack->in_go_runtime && trimmed->name && g_str_has_prefix(trimmed->name, "runtime."));
}

static bool is_go_runtime_fault(const GPtrArray *all, guint start)
{
    const char *name = start < all->len ? ((TrimmedFrame *)all->pdata[start])->name : NULL;
    bool thrown = false;
    for (guint i = 0; i < start; i++)
        thrown |= !g_strcmp0(((TrimmedFrame *)all->pdata[i])->name, "runtime.throw");
    return thrown && name && g_str_has_prefix(name, "runtime.") &&
           !name_listed(name, go_entry_points);
}

/* The frame from START on that is at the line of CAUSE's failed check, or else START. Those above
 * it report the failure, whatever their names. */
static guint skip_to_check(const GPtrArray *all, guint start, const Finding *cause)
{
    for (guint i = start; cause->file && i < MIN(all->len, start + DEEPEST_CHECK); i++) {
        const Frame *frame = ((TrimmedFrame *)all->pdata[i])->frame;
        if (frame->file && g_str_equal(path_last(frame->file), path_last(cause->file)) &&
            ABS(frame->line - cause->line) <= LONGEST_CHECK)
            return i;
    }
    return start;
}

/* Passes over what stands between the failure and the project's own code. */
static guint skip_to_culprit(const GPtrArray *all, guint start, TrimmedStack *stack)
{
    guint i = start;
    for (; i < all->len; i++) {
        const TrimmedFrame *trimmed = all->pdata[i];
        const Frame *frame = trimmed->frame;
        bool is_bad_call = !stack->aborted && !frame->function && !trimmed->name &&
                           !frame->module && !frame->generated && !frame->file;
        if (is_library(stack, trimmed) || (start == 0 && frame_may_be_handler(frame)))
            stack->in_library = true;
        else if (!is_bad_call && !frame->signal &&
                 !reports_for_caller(stack, trimmed, i + 1 == all->len))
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
    g_autoptr(GPtrArray) all = list_new(trimmed_frame_free);
    each_in (const Frame, frame, thread->frames)
        g_ptr_array_add(all, trimmed_frame_new(frame));
    /* QEMU's last words name the signal that ended the process, and not one that it was handling.
     */
    bool after_fault = cause && !g_str_equal(cause->format, "qemu") &&
                       signal_is_fault(signal_parse(finding_field(cause, "signal") ?: "0"));
    TrimmedStack *stack = g_new(TrimmedStack, 1);
    *stack = (TrimmedStack){.frames = list_new(trimmed_frame_free),
                            .skipped = list_new(g_free),
                            .library = list_new(trimmed_frame_free),
                            .reported = cause && !finding_is_signal(cause) &&
                                        !strstr(cause->format, "sanitizer")};
    guint start = skip_reporting(all, after_fault, stack);
    if (cause && cause->asserted)
        start = skip_to_check(all, start, cause);
    stack->in_go_runtime = is_go_runtime_fault(all, start);
    guint first = skip_to_culprit(all, start, stack);
    for (guint i = 0; i < all->len; i++) {
        const TrimmedFrame *trimmed = all->pdata[i];
        if (i < first && trimmed->name)
            g_ptr_array_add(stack->skipped, g_strdup(trimmed->name));
        if (i >= start && i < first && !(trimmed->name && name_is_reporter(trimmed->name)))
            g_ptr_array_add(stack->library, trimmed_frame_new(trimmed->frame));
        if (i >= first && trimmed->frame->signal)
            break; /* The interrupted code is not a caller of the handler. */
        if (i >= first && !is_library(stack, trimmed))
            keep_frame(stack, trimmed);
    }
    return stack;
}

void trimmed_stack_free(TrimmedStack *stack)
{
    if (!stack)
        return;
    g_ptr_array_unref(stack->frames);
    g_ptr_array_unref(stack->skipped);
    g_ptr_array_unref(stack->library);
    g_free(stack);
}

const TrimmedFrame *trimmed_stack_culprit(const TrimmedStack *stack)
{
    each_in (const TrimmedFrame, trimmed, stack->frames)
        if (trimmed->name)
            return trimmed;
    return NULL;
}

const TrimmedFrame *trimmed_stack_blamed(const TrimmedStack *stack)
{
    const TrimmedFrame *named = trimmed_stack_culprit(stack);
    const TrimmedFrame *top = named ? stack->frames->pdata[0] : NULL;
    bool is_elsewhere = top && top->frame->offset && top->frame->module && named->frame->module &&
                        !g_str_equal(top->frame->module, named->frame->module);
    return is_elsewhere ? top : named;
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
    guint depth = stack->frames->len;
    if (!is_known && depth < OVERFLOW_CUT_DEPTH)
        return NULL;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) cycle = list_new(g_free);
    guint count = 0;
    each_in (const TrimmedFrame, trimmed, stack->frames) {
        if (!trimmed->name)
            continue;
        count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, trimmed->name)) + 1;
        g_hash_table_insert(counts, trimmed->name, GUINT_TO_POINTER(count));
        if (count == LEAST_REPEATS)
            g_ptr_array_add(cycle, g_strdup(trimmed->name));
    }
    bool ends_in_cycle = count >= LEAST_REPEATS;
    if (!is_known && (!cycle->len || (depth < OVERFLOW_DEPTH && !ends_in_cycle)))
        return NULL;
    /* Some runtimes print the cycle once, and say that it repeats. */
    for (guint i = 0, wanted = cycle->len ? 0 : MIN(depth, LONGEST_CYCLE); i < wanted; i++) {
        const TrimmedFrame *trimmed = stack->frames->pdata[i];
        if (trimmed->name && !trimmed->is_test && g_hash_table_remove(counts, trimmed->name))
            g_ptr_array_add(cycle, g_strdup(trimmed->name));
    }
    return g_steal_pointer(&cycle);
}
