#include "triage/trail.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/name.h"

enum {
    DEEPEST_REPORT = 64, /* Frames that reporting a failure may take. */
    /* A stack that ends in mid-recursion after this many frames was cut short by its printer. */
    OVERFLOW_CUT_DEPTH = 28,
    OVERFLOW_DEPTH = 200,
    LEAST_REPEATS = 3,
    LONGEST_CYCLE = 8,
};

static void step_free(Step *step)
{
    g_free(step->name);
    g_free(step);
}

static bool is_fatal(const Step *step)
{
    return step->name && name_is_fatal(step->name);
}

/* Where the failure itself starts: below the last frame that is known to be reporting it. */
static guint skip_reporting(const GPtrArray *all, Trail *trail)
{
    guint start = 0;
    bool is_dying = false;
    for (guint i = 0; i < MIN(all->len, DEEPEST_REPORT); i++) {
        const Step *step = all->pdata[i];
        if (frame_is_trampoline(step->frame, step->name)) {
            /* A handler that itself faults, as a profiler's may, is the culprit. */
            const Step *top = all->pdata[0];
            if (!is_dying && i > 0 && top->frame->line && top->name &&
                !frame_is_system(top->frame, top->name) && !name_is_reporter(top->name) &&
                !name_has_word(top->name, "crash segv sigsegv dump"))
                break;
            start = i + 1;
            trail->handled = true;
            trail->aborted = false;
        } else if (is_fatal(step)) {
            start = i + 1;
            is_dying = trail->aborted = true;
        }
    }
    return start;
}

/* A fault in a function is its own, whatever its name, unless dying is all that it is for. */
static bool reports_for_caller(const Trail *trail, const Step *step)
{
    if (!step->name || frame_is_test(step->frame, step->name))
        return false;
    return trail->aborted || trail->in_library
               ? name_is_reporter(step->name)
               : name_has_word(step->name, "fatal panic die abort fail unreachable");
}

static void take_steps(Trail *trail, GPtrArray *all, guint start)
{
    for (guint i = start; i < all->len; i++) {
        Step *step = all->pdata[i];
        bool is_first = trail->steps->len == 0;
        bool is_system = frame_is_system(step->frame, step->name);
        bool is_reporter = is_first && i + 1 < all->len && reports_for_caller(trail, step);
        if (is_system || is_reporter || step->frame->signal) {
            trail->in_library |= is_first && is_system;
            if (is_first && step->name)
                g_ptr_array_add(trail->skipped, g_strdup(step->name));
            continue;
        }
        Step *kept = g_new(Step, 1);
        *kept = (Step){g_strdup(step->name), step->frame, frame_is_test(step->frame, step->name)};
        g_ptr_array_add(trail->steps, kept);
    }
}

Trail *trail_new(const Thread *thread)
{
    g_autoptr(GPtrArray) all = list_new(step_free);
    each_in (const Frame, frame, thread->frames) {
        Step *step = g_new(Step, 1);
        *step = (Step){frame_name(frame), frame, false};
        g_ptr_array_add(all, step);
    }
    Trail *trail = g_new(Trail, 1);
    *trail = (Trail){.steps = list_new(step_free), .skipped = list_new(g_free)};
    guint start = skip_reporting(all, trail);
    for (guint i = 0; i < start; i++) {
        const Step *step = all->pdata[i];
        if (step->name)
            g_ptr_array_add(trail->skipped, g_strdup(step->name));
    }
    take_steps(trail, all, start);
    return trail;
}

void trail_free(Trail *trail)
{
    if (!trail)
        return;
    g_ptr_array_unref(trail->steps);
    g_ptr_array_unref(trail->skipped);
    g_free(trail);
}

const Step *trail_culprit(const Trail *trail)
{
    each_in (const Step, step, trail->steps)
        if (step->name)
            return step;
    return NULL;
}

bool trail_skipped(const Trail *trail, const char *list)
{
    each_in (const char, name, trail->skipped)
        if (name_listed(name, list))
            return true;
    return false;
}

GPtrArray *trail_recursion(const Trail *trail, bool is_known)
{
    guint depth = trail->steps->len;
    if (!is_known && depth < OVERFLOW_CUT_DEPTH)
        return NULL;
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) cycle = list_new(g_free);
    guint count = 0;
    each_in (const Step, step, trail->steps) {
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
        const Step *step = trail->steps->pdata[i];
        if (step->name && !step->is_test && g_hash_table_remove(counts, step->name))
            g_ptr_array_add(cycle, g_strdup(step->name));
    }
    return g_steal_pointer(&cycle);
}
