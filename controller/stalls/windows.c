/* A hold changes the order of just those conflicts in which another thread's access is inside its
 * window, and the held thread's comes after it. There may be hundreds, so each gets a *cost*: about
 * how many times 2 less likely it is to be the race. The main part is the logarithm of its distance
 * from the hold, since a hold that a failure needs is close to the access that it must delay.
 *
 * Some holds only shift the threads' turns, so that they collide elsewhere. So the conflicts that
 * the failing thread had last compete too, by their distance from the failure. */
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
    MOST_CANDIDATES = 48,       /* For each window. Only these have their stacks looked up. */
    MOST_LAST_CANDIDATES = 256, /* Many may be of the code that reports the failure. */
};

/* Costs */
enum {
    RESTORED = 8,
    IN_KERNEL = 6,
    NOT_REORDERED = 4, /* The held thread's access came first, as it would have without the hold. */
    IN_LIBRARY = 5,    /* Such as the inside of a lock. */
    NOBODYS_OWN = 12,
    ON_BOTH_SIDES = -3, /* The held thread uses the word just before the hold and after it. */
    FAILING_FRAMES = 3,
    IN_FAILING_FUNCTION = -FAILING_FRAMES, /* One more for each of its callers. */
    FAILS_MEANWHILE = -4,                  /* Besides that, if the held thread never ran again. */
    EARLIER_HOLD = 5,
    OUTSIDE_WINDOWS = 6,
    READS_FREED = -4, /* It may have been allocated again. */
    READS_POISON = -16,
    MISSED_IN_HANG = -12,
    AFTER_THREAD_ENDED = 6, /* It has probably been joined. */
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
static Script *last_holds(const SteeredRun *run, guint most)
{
    g_autoptr(Script) all = script_of_holds(run);
    return script_without(all, 0, all->holds->len - MIN(all->holds->len, most));
}

static uint64_t earlier_by(uint64_t position, uint64_t distance)
{
    return position - MIN(position, distance);
}

void windows_watch(const SteeredRun *run, StallPlan *plan)
{
    g_autoptr(Script) script = last_holds(run, MOST_WINDOWS);
    uint64_t end = run->trace->summary.instructions;
    uint64_t first = end, last = script->holds->len ? 0 : end;

    each_record (Hold, hold, script->holds) {
        first = MIN(first, hold->event.position);
        last = MAX(last, hold->event.position);
    }
    plan->header.flags |= PLAN_CONFLICTS | (script->holds->len ? PLAN_CONFLICTS_AFTER_HOLD : 0);
    plan->header.conflicts_from =
        MAX(earlier_by(first, LOOK_BACK), earlier_by(last, LONGEST_LOOK_BACK));
    plan->header.conflicts_until = end - last < LONGEST_LOOK_BACK ? end : last;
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

static void keep_cheapest(GArray *candidates, guint most)
{
    g_array_sort(candidates, compare_candidates);
    g_array_set_size(candidates, MIN(candidates->len, most));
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
    keep_cheapest(candidates, MOST_CANDIDATES);
    return candidates;
}

/* Each is costed by its distance from the end of the run, for now. What came before a thread was
 * started is no race with it, and nor is what a crash report reads. */
static GArray *find_last_conflicts(const SteeredRun *run, const FailingStack *failing)
{
    const ConflictLog *log = &run->trace->log;
    uint64_t end = run->trace->summary.instructions;
    GArray *candidates = records_new(Candidate);

    each_record (const Conflict, conflict, log->conflicts) {
        if (run->plan->header.conflicts_until < end ||
            (failing->was_handled && (conflict->later.thread & IN_HANDLER)) ||
            (failing->thread && (conflict->later.thread & ~IN_HANDLER) != failing->thread->id))
            continue;
        const LoggedThread *later = conflict_log_thread(log, conflict->later.thread);
        if (later && conflict->earlier.position > later->born)
            records_add(
                candidates, Candidate,
                {conflict, false, own_cost(conflict, earlier_by(end, conflict->later.position))});
    }
    keep_cheapest(candidates, MOST_LAST_CANDIDATES);
    return candidates;
}

/* The index among FAILING's functions of the user's own at POINT; -1 if it is none of them. */
static int failing_depth(const CallStacks *stacks, const ThreadPoint *point,
                         const FailingStack *failing)
{
    g_autoptr(GPtrArray) frames = call_stacks_frames(stacks, point);
    int own = call_stack_own_frame(frames, NULL);
    const char *function = own < 0 ? NULL : ((const Frame *)frames->pdata[own])->function;

    for (guint i = 0; function && i < failing->functions->len; i++)
        if (name_same(function, failing->functions->pdata[i]))
            return (int)i;
    return -1;
}

static AccessKind kind_of(const CallStacks *stacks, const ThreadPoint *point)
{
    g_autoptr(GPtrArray) frames = call_stacks_frames(stacks, point);
    return call_stack_access_kind(frames);
}

static double stack_cost(const CallStacks *stacks, const Candidate *candidate,
                         const FailingStack *failing)
{
    const Conflict *conflict = candidate->conflict;
    AccessKind earlier = kind_of(stacks, &conflict->earlier);
    AccessKind later = kind_of(stacks, &conflict->later);
    unsigned depth = MIN((unsigned)failing_depth(stacks, &conflict->earlier, failing),
                         (unsigned)failing_depth(stacks, &conflict->later, failing));
    double on_failing_stack = depth < FAILING_FRAMES ? IN_FAILING_FUNCTION + (int)depth : 0;

    if (earlier == ACCESS_NOBODYS || later == ACCESS_NOBODYS)
        return NOBODYS_OWN;
    if (earlier == ACCESS_FREEING && !(conflict->flags & CONFLICT_LATER_WRITES) &&
        (later == ACCESS_OWN || later == ACCESS_IN_LIBRARY))
        return (failing->is_poisoned ? READS_POISON : READS_FREED) + on_failing_stack;
    return ((candidate->is_before ? earlier : later) == ACCESS_OWN ? 0 : IN_LIBRARY) +
           on_failing_stack;
}

/* The failure is taken to come just after the last conflict in a function of the failing stack.
 * Later ones are of the code that reports it. Gives 0 if there is no such conflict. */
static uint64_t find_failure(GArray *candidates, const CallStacks *stacks,
                             const FailingStack *failing)
{
    uint64_t position = 0;

    each_record (const Candidate, candidate, candidates)
        if (candidate->conflict->later.position > position &&
            failing_depth(stacks, &candidate->conflict->later, failing) >= 0)
            position = candidate->conflict->later.position;
    return position;
}

/* FAILURE is a position, or 0 to leave the costs as they were found. */
static void cost_from_failure(GArray *candidates, const ConflictLog *log, uint64_t failure)
{
    records_keep(Candidate, candidate, candidates,
                 !failure || candidate->conflict->later.position <= failure);
    each_record (Candidate, candidate, candidates) {
        const Conflict *conflict = candidate->conflict;
        const LoggedThread *other = conflict_log_thread(log, conflict->earlier.thread);
        if (failure)
            candidate->cost = own_cost(conflict, failure - conflict->later.position);
        candidate->cost +=
            OUTSIDE_WINDOWS + (conflict->flags & CONFLICT_EARLIER_WRITES ? 0 : NOT_REORDERED);
        if (other && other->end.position && other->end.position < conflict->later.position)
            candidate->cost += AFTER_THREAD_ENDED;
    }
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

/* Whether CONFLICT is a write that came after another thread's last look at the word, and that no
 * other thread ever read. If that thread also wrote it last, as with a counter, it was no mere
 * look. */
static bool is_missed_write(const ConflictLog *log, const Conflict *conflict)
{
    if (conflict->flags != CONFLICT_LATER_WRITES)
        return false;
    each_record (const Conflict, other, log->conflicts) {
        if (other->address != conflict->address || !(other->flags & CONFLICT_EARLIER_WRITES))
            continue;
        if (other->later.position == conflict->later.position
                ? other->earlier.thread == conflict->earlier.thread
                : other->earlier.position >= conflict->later.position &&
                      !(other->flags & CONFLICT_LATER_WRITES))
            return false;
    }
    return true;
}

/* A hang usually waits for the answer to a missed write, however long after the hold that came. */
static bool explains_hang(const ConflictLog *log, const CallStacks *stacks,
                          const Candidate *candidate)
{
    const Conflict *conflict = candidate->conflict;

    return !candidate->is_before && is_missed_write(log, conflict) &&
           kind_of(stacks, &conflict->earlier) == ACCESS_OWN &&
           kind_of(stacks, &conflict->later) == ACCESS_OWN;
}

static void add_stack_costs(GArray *candidates, const ConflictLog *log, const CallStacks *stacks,
                            const FailingStack *failing)
{
    each_record (Candidate, candidate, candidates)
        candidate->cost +=
            stack_cost(stacks, candidate, failing) +
            (failing->hangs && explains_hang(log, stacks, candidate) ? MISSED_IN_HANG : 0);
    keep_cheapest(candidates, MOST_CANDIDATES);
}

/* What the held thread would have written next is in no conflict. So the best clue is what the
 * other thread used in the functions that then failed. */
static void favour_failing_functions(GArray *candidates, const CallStacks *stacks,
                                     const FailingStack *failing)
{
    each_record (Candidate, candidate, candidates)
        if ((unsigned)failing_depth(stacks, &candidate->conflict->later, failing) < FAILING_FRAMES)
            candidate->cost += FAILS_MEANWHILE;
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
    keep_cheapest(ranked->candidates, MOST_CANDIDATES);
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

static const HoldWindow *logged_window(const ConflictLog *log, const Hold *hold)
{
    each_record (const HoldWindow, logged, log->windows)
        if (logged->arrived == hold->event.arrived)
            return logged;
    return NULL;
}

/* It has no callers if the hold came before logging began. */
static ThreadPoint held_point(const ConflictLog *log, const Hold *hold)
{
    const HoldWindow *logged = logged_window(log, hold);
    ThreadPoint point = logged ? logged->held : (ThreadPoint){0};

    if (place_module(hold->point.place) != MODULE_MOMENTS)
        point.place = hold->point.place - hold->point.after;
    return point;
}

static GArray *list_holds(const SteeredRun *run)
{
    g_autoptr(Script) script = last_holds(run, RECIPE_SHORT);
    GArray *points = records_new(ThreadPoint);

    each_record (const Hold, hold, script->holds) {
        ThreadPoint point = held_point(&run->trace->log, hold);
        g_array_append_val(points, point);
    }
    return points;
}

/* The last to end comes first. */
static GArray *list_windows(const SteeredRun *run)
{
    const ConflictLog *log = &run->trace->log;
    g_autoptr(Script) script = last_holds(run, MOST_WINDOWS);
    GArray *windows = records_new(RankedWindow);

    g_array_set_clear_func(windows, ranked_window_clear);
    for (guint i = script->holds->len; i-- > 0;) {
        const Hold *hold = records_at(script->holds, Hold, i);
        const HoldWindow *logged = logged_window(log, hold);
        if (!logged)
            continue;
        Window window = {event_of(run, logged->arrived), *logged, NULL, NULL};
        window.hold.held = held_point(log, hold);
        records_add(windows, RankedWindow,
                    {window, find_candidates(log, logged), EARLIER_HOLD * (double)windows->len});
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

static bool tells_the_same(const Conflict *a, const Conflict *b)
{
    return b && a->earlier.place == b->earlier.place && a->earlier.call == b->earlier.call;
}

/* BEST may be NULL. With no failing stack to go by, the last conflict is only a last resort. */
static void choose_race(WindowAnalysis *analysis, const RankedWindow *best, GArray *last_ones,
                        bool leads_to_failure)
{
    const Candidate *last = last_ones->len ? records_at(last_ones, Candidate, 0) : NULL;

    if (!best || !best->candidates->len) {
        analysis->race = analysis->last = last ? last->conflict : NULL;
        return;
    }
    analysis->race = records_at(best->candidates, Candidate, 0)->conflict;
    if (!last || !leads_to_failure ||
        last->cost >
            best->cost +
                (is_inside(&best->window.hold, &last->conflict->earlier) ? OUTSIDE_WINDOWS : 0) ||
        tells_the_same(last->conflict, best->window.before) ||
        tells_the_same(last->conflict, best->window.after))
        return;
    analysis->last = last->conflict;
    if (last->cost < best->cost)
        analysis->race = last->conflict;
}

WindowAnalysis windows_analyse(const Symbolizer *symbolizer, const SteeredRun *run,
                               const FailingStack *failing)
{
    g_autoptr(GArray) ranking = list_windows(run);
    g_autoptr(GArray) last = find_last_conflicts(run, failing);
    g_autoptr(GPtrArray) points = g_ptr_array_new();
    WindowAnalysis analysis = {.windows = records_new(Window), .holds = list_holds(run)};

    each_record (ThreadPoint, point, analysis.holds)
        g_ptr_array_add(points, point);
    each_record (RankedWindow, ranked, ranking)
        add_points(points, ranked->candidates);
    add_points(points, last);
    analysis.stacks = call_stacks_new(symbolizer, &run->trace->log, points);

    uint64_t failure = find_failure(last, analysis.stacks, failing);
    cost_from_failure(last, &run->trace->log, failure);
    add_stack_costs(last, &run->trace->log, analysis.stacks, failing);
    each_record (RankedWindow, ranked, ranking) {
        add_stack_costs(ranked->candidates, &run->trace->log, analysis.stacks, failing);
        if (!ranked->window.hold.end)
            favour_failing_functions(ranked->candidates, analysis.stacks, failing);
        choose_conflicts(ranked);
    }
    g_array_sort(ranking, compare_windows);
    each_record (RankedWindow, ranked, ranking)
        g_array_append_val(analysis.windows, ranked->window);
    choose_race(&analysis, ranking->len ? records_at(ranking, RankedWindow, 0) : NULL, last,
                failure != 0);
    return analysis;
}

void window_analysis_clear(WindowAnalysis *analysis)
{
    g_clear_pointer(&analysis->windows, g_array_unref);
    g_clear_pointer(&analysis->holds, g_array_unref);
    g_clear_pointer(&analysis->stacks, call_stacks_free);
}
