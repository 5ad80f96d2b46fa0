/* A hold changes the order of just those conflicts in which another thread's access is inside its
 * window, and the held thread's comes after it. There may be hundreds, so each gets a *cost*: about
 * how many times 2 less likely it is to be the race. The main part is the logarithm of its distance
 * from the hold, since a hold that a failure needs is close to the access that it must delay. */
#include "controller/stalls/windows.h"

#include <math.h>

#include "base/list.h"
#include "triage/name.h"

enum {
    /* Instructions: how long before the first explained hold, and at most before the last, logging
     * starts. */
    LOOK_BACK = 16 << 20,
    LONGEST_LOOK_BACK = 64 << 20,
    NEARBY = 4096,
    MOST_CANDIDATES = 48, /* For each window. Only these have their stacks looked up. */
};

/* Costs */
enum {
    RESTORED = 8,
    IN_KERNEL = 6,
    NOT_REORDERED = 3, /* The held thread's access came first, as it would have without the hold. */
    IN_LIBRARY = 5,    /* Such as the inside of a lock. */
    NOBODYS_OWN = 12,
    ON_BOTH_SIDES = -3, /* The held thread uses the word just before the hold and after it. */
    IN_FAILING_FUNCTION = -3,
    EARLIER_HOLD = 2,
};

typedef struct {
    const Conflict *conflict;
    bool is_before;
    double cost;
} Candidate;

typedef struct {
    Window window;
    GArray *candidates; /* Candidate */
    double cost;
} RankedWindow;

/* The holds that ended last, in that order. */
static Script *last_holds(const SteeredRun *run)
{
    g_autoptr(Script) all = script_of_holds(run);
    return script_without(all, 0, all->holds->len - MIN(all->holds->len, MOST_WINDOWS));
}

static uint64_t earlier_by(uint64_t position, uint64_t distance)
{
    return position - MIN(position, distance);
}

void windows_watch(const SteeredRun *run, StallPlan *plan)
{
    g_autoptr(Script) script = last_holds(run);
    uint64_t end = run->trace->summary.instructions;
    uint64_t first = end, last = script->holds->len ? 0 : end;

    each_record (Hold, hold, script->holds) {
        first = MIN(first, hold->event.position);
        last = MAX(last, hold->event.position);
    }
    plan->header.flags |= PLAN_CONFLICTS | (script->holds->len ? PLAN_CONFLICTS_AFTER_HOLD : 0);
    plan->header.conflicts_from =
        MAX(earlier_by(first, LOOK_BACK), earlier_by(last, LONGEST_LOOK_BACK));
    plan->header.conflicts_until = last;
}

static double own_cost(const Conflict *conflict, uint64_t distance)
{
    return log2(8 + (double)distance) + log2(1.0 + conflict->count) / 2 +
           (conflict->flags & CONFLICT_RESTORED ? RESTORED : 0) +
           (conflict->flags & CONFLICT_IN_KERNEL ? IN_KERNEL : 0);
}

static bool is_inside(const HoldWindow *hold, const ThreadPoint *point)
{
    return point->position > hold->held.position && (!hold->end || point->position < hold->end);
}

static int compare_candidates(const void *a, const void *b)
{
    double first = ((const Candidate *)a)->cost, second = ((const Candidate *)b)->cost;
    return (first > second) - (first < second);
}

static void keep_cheapest(GArray *candidates)
{
    g_array_sort(candidates, compare_candidates);
    g_array_set_size(candidates, MIN(candidates->len, MOST_CANDIDATES));
}

static GArray *find_candidates(const ConflictLog *log, const HoldWindow *hold)
{
    GArray *candidates = records_new(Candidate);
    uint32_t thread = hold->held.thread;

    each_record (const Conflict, conflict, log->conflicts) {
        const ThreadPoint *earlier = &conflict->earlier, *later = &conflict->later;
        if (later->thread == thread && is_inside(hold, earlier) && hold->end &&
            later->position >= hold->end)
            records_add(candidates, Candidate,
                        {conflict, false, own_cost(conflict, later->position - hold->end)});
        else if (earlier->thread == thread && is_inside(hold, later) &&
                 earlier->position <= hold->held.position)
            records_add(candidates, Candidate,
                        {conflict, true,
                         own_cost(conflict, hold->held.position - earlier->position) +
                             (hold->end ? NOT_REORDERED : 0)});
    }
    keep_cheapest(candidates);
    return candidates;
}

/* For a run in which no hold let anything in: the last conflicts before it ended. */
static GArray *find_last_conflicts(const StallTrace *trace)
{
    GArray *candidates = records_new(Candidate);

    each_record (const Conflict, conflict, trace->log.conflicts)
        records_add(candidates, Candidate,
                    {conflict, false,
                     own_cost(conflict,
                              earlier_by(trace->summary.instructions, conflict->later.position))});
    keep_cheapest(candidates);
    return candidates;
}

static double stack_cost(const CallStacks *stacks, const ThreadPoint *point, bool is_held,
                         const CodeLocation *failed_at)
{
    g_autoptr(GPtrArray) frames = call_stacks_frames(stacks, point);
    int own = call_stack_own_frame(frames, NULL);
    if (own < 0)
        return NOBODYS_OWN;

    const Frame *frame = frames->pdata[own], *innermost = frames->pdata[0];
    bool in_library = innermost->module && module_is_runtime(innermost->module);
    bool is_failing = failed_at && failed_at->function && frame->function &&
                      name_same(frame->function, failed_at->function);
    return (in_library && is_held ? IN_LIBRARY : 0) + (is_failing ? IN_FAILING_FUNCTION : 0);
}

static bool is_close_before(const HoldWindow *hold, const Candidate *candidate)
{
    return candidate->is_before &&
           hold->held.position - candidate->conflict->earlier.position < NEARBY;
}

/* The cheapest candidate from just before the hold, of those at ADDRESS unless that is 0. */
static const Candidate *find_before(const RankedWindow *ranked, uint64_t address)
{
    each_record (const Candidate, candidate, ranked->candidates)
        if (is_close_before(&ranked->window.hold, candidate) &&
            (!address || candidate->conflict->address == address))
            return candidate;
    return NULL;
}

static void add_stack_costs(GArray *candidates, const CallStacks *stacks,
                            const CodeLocation *failed_at)
{
    each_record (Candidate, candidate, candidates)
        candidate->cost +=
            stack_cost(stacks, &candidate->conflict->earlier, candidate->is_before, failed_at) +
            stack_cost(stacks, &candidate->conflict->later, !candidate->is_before, failed_at);
    keep_cheapest(candidates);
}

/* Beside the cheapest conflict, one from the hold's other side is shown if it is nearly as likely.
 */
static void choose_conflicts(RankedWindow *ranked)
{
    Window *window = &ranked->window;
    const Candidate *after = NULL;

    each_record (Candidate, candidate, ranked->candidates)
        if (!candidate->is_before && find_before(ranked, candidate->conflict->address))
            candidate->cost += ON_BOTH_SIDES;
    keep_cheapest(ranked->candidates);
    if (ranked->candidates->len == 0) {
        ranked->cost = INFINITY;
        return;
    }
    const Candidate *best = records_at(ranked->candidates, Candidate, 0);
    const double limit = best->cost + NOT_REORDERED + IN_LIBRARY;
    each_record (const Candidate, candidate, ranked->candidates)
        if (!after && !candidate->is_before && candidate->cost <= limit)
            after = candidate;
    const Candidate *before = best->is_before ? best : find_before(ranked, best->conflict->address);
    if (!before && (before = find_before(ranked, 0)) && before->cost > limit)
        before = NULL;
    window->before = before ? before->conflict : NULL;
    window->after = after ? after->conflict : NULL;
    ranked->cost += best->cost;
}

static int compare_windows(const void *a, const void *b)
{
    double first = ((const RankedWindow *)a)->cost, second = ((const RankedWindow *)b)->cost;
    return (first > second) - (first < second);
}

static void ranked_window_clear(void *ranked)
{
    g_array_unref(((RankedWindow *)ranked)->candidates);
}

static const StallEvent *event_of(const SteeredRun *run, uint32_t arrived)
{
    each_record (const StallEvent, event, run->trace->events)
        if (event->arrived == arrived)
            return event;
    return NULL;
}

/* The last to end comes first. */
static GArray *list_windows(const SteeredRun *run)
{
    const ConflictLog *log = &run->trace->log;
    g_autoptr(Script) script = last_holds(run);
    GArray *windows = records_new(RankedWindow);

    g_array_set_clear_func(windows, ranked_window_clear);
    for (guint i = script->holds->len; i-- > 0;) {
        const Hold *hold = records_at(script->holds, Hold, i);
        each_record (const HoldWindow, logged, log->windows) {
            if (logged->arrived != hold->event.arrived)
                continue;
            Window window = {event_of(run, logged->arrived), *logged, NULL, NULL};
            if (place_module(hold->point.place) != MODULE_MOMENTS)
                window.hold.held.place = hold->point.place - hold->point.after;
            records_add(
                windows, RankedWindow,
                {window, find_candidates(log, logged), EARLIER_HOLD * (double)windows->len});
            break;
        }
    }
    return windows;
}

static void add_points(GPtrArray *points, GArray *candidates)
{
    each_record (const Candidate, candidate, candidates) {
        g_ptr_array_add(points, (void *)&candidate->conflict->earlier);
        g_ptr_array_add(points, (void *)&candidate->conflict->later);
    }
}

WindowAnalysis windows_analyse(const Symbolizer *symbolizer, const SteeredRun *run,
                               const CodeLocation *failed_at)
{
    g_autoptr(GArray) ranking = list_windows(run);
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    WindowAnalysis analysis = {.windows = records_new(Window)};

    each_record (RankedWindow, ranked, ranking) {
        g_ptr_array_add(points, &ranked->window.hold.held);
        add_points(points, ranked->candidates);
    }
    bool any_got_in = points->len > ranking->len;
    g_autoptr(GArray) last = any_got_in ? records_new(Candidate) : find_last_conflicts(run->trace);
    add_points(points, last);
    analysis.stacks = call_stacks_new(symbolizer, &run->trace->log, points);

    add_stack_costs(last, analysis.stacks, failed_at);
    each_record (RankedWindow, ranked, ranking) {
        add_stack_costs(ranked->candidates, analysis.stacks, failed_at);
        choose_conflicts(ranked);
    }
    g_array_sort(ranking, compare_windows);
    each_record (RankedWindow, ranked, ranking)
        g_array_append_val(analysis.windows, ranked->window);
    GArray *best = any_got_in ? records_at(ranking, RankedWindow, 0)->candidates : last;
    analysis.race = best->len ? records_at(best, Candidate, 0)->conflict : NULL;
    return analysis;
}

void window_analysis_clear(WindowAnalysis *analysis)
{
    g_clear_pointer(&analysis->windows, g_array_unref);
    g_clear_pointer(&analysis->stacks, call_stacks_free);
}
