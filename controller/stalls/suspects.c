#include "controller/stalls/suspects.h"

#include "base/list.h"

enum {
    HOLDS_TO_EXPLAIN = 4,
    POINTS_PER_CANDIDATE = 8,
    ENOUGH_SUSPECTS = 3,
    MOST_SUSPECTS = 8,
};

/* A few points, of which one may become a suspect: the first that is in the program's own source.
 */
typedef struct {
    SuspectRole role;
    guint start; /* In `points`. */
    guint end;
} Candidate;

typedef struct {
    const Profile *profile;
    const SteeredRun *run;
    const StallEvent *events;
    int count;
    GArray *points; /* PlanPoint */
    GArray *candidates;
} TraceAnalysis;

static const ProfileSite *site_of(const TraceAnalysis *analysis, int event)
{
    PlanPoint point = steered_run_point(analysis->run, &analysis->events[event]);
    return profile_site(analysis->profile, point.place - point.after);
}

/* The same thread's event before (STEP -1) or after (+1); -1 if there is none. */
static int neighbour(const TraceAnalysis *analysis, int event, int step)
{
    for (int i = event + step; event >= 0 && i >= 0 && i < analysis->count; i += step)
        if (analysis->events[i].thread == analysis->events[event].thread &&
            steered_run_point(analysis->run, &analysis->events[i]).place !=
                place_make(MODULE_MOMENTS, MOMENT_CLOCK))
            return i;
    return -1;
}

/* The event may be in a library or the kernel, so the thread's events just before it are added
 * too: one of them is the program's call. */
static void add_candidate(TraceAnalysis *analysis, SuspectRole role, int event)
{
    Candidate candidate = {role, analysis->points->len, 0};

    if (event < 0)
        return;
    Place place = steered_run_point(analysis->run, &analysis->events[event]).place;
    int step = place == place_make(MODULE_MOMENTS, MOMENT_THREAD_START) ? 1 : -1;
    for (int i = 0; i < POINTS_PER_CANDIDATE && event >= 0;
         i++, event = neighbour(analysis, event, step))
        records_add(analysis->points, PlanPoint,
                    steered_run_point(analysis->run, &analysis->events[event]));
    candidate.end = analysis->points->len;
    g_array_append_val(analysis->candidates, candidate);
}

static GPtrArray *peers_around(const TraceAnalysis *analysis, int event)
{
    GPtrArray *peers = g_ptr_array_new();
    int before = neighbour(analysis, event, -1);
    const int around[] = {event, before, neighbour(analysis, before, -1),
                          neighbour(analysis, event, 1)};

    for (size_t i = 0; i < G_N_ELEMENTS(around); i++)
        if (around[i] >= 0 && site_of(analysis, around[i]))
            profile_peers(analysis->profile, site_of(analysis, around[i]), NULL, peers);
    return peers;
}

/* Of the events of other threads during a hold, the one most likely to be the other side of the
 * race. A rare write to the same memory scores highest. -1 if there is none. */
static int find_intervening_event(const TraceAnalysis *analysis, int held)
{
    g_autoptr(GPtrArray) peers = peers_around(analysis, held);
    const StallEvent *hold = &analysis->events[held];
    int best = -1, best_score = 0;

    for (int i = 0; i < analysis->count; i++) {
        const StallEvent *event = &analysis->events[i];
        const ProfileSite *site = site_of(analysis, i);
        if (!site || event->left <= hold->arrived || i == held)
            continue;
        bool in_handler = hold->kind == EVENT_SIGNALLED && (site->flags & SITE_HANDLER);
        if (event->thread == hold->thread ? !in_handler : event->left > event_departure(hold))
            continue;
        int score = 1 + 8 * g_ptr_array_find(peers, site, NULL) + 4 * (site->count <= RARE_COUNT) +
                    2 * !(site->flags & SITE_CALL) + ((site->flags & SITE_WRITES) != 0) +
                    4 * in_handler - 6 * ((site->flags & (SITE_RUNTIME | SITE_WRAPPER)) != 0);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

/* A thread that was held before it did anything has no events to point to. So this adds the run's
 * last memory access, and the rare writes to the same memory, which that thread may have been
 * about to make. */
static void add_last_access(TraceAnalysis *analysis)
{
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    int last = analysis->count - 1;

    while (last >= 0 && (analysis->events[last].left == 0 || !site_of(analysis, last)))
        last--;
    if (last < 0)
        return;
    add_candidate(analysis, SUSPECT_NEARBY, last);
    profile_peers(analysis->profile, site_of(analysis, last), NULL, peers);
    for (guint i = 0; i < MIN(peers->len, 4 * POINTS_PER_CANDIDATE); i++) {
        const ProfileSite *site = peers->pdata[i];
        if ((site->flags & (SITE_WRITES | SITE_WRAPPER)) != SITE_WRITES || site->count > RARE_COUNT)
            continue;
        records_add(analysis->candidates, Candidate,
                    {SUSPECT_NEARBY, analysis->points->len, analysis->points->len + 1});
        records_add(analysis->points, PlanPoint, {.place = site->place});
    }
}

/* The events of the holds that ended last, the latest first. */
static GArray *last_holds(const TraceAnalysis *analysis)
{
    g_autoptr(Script) script = script_of_holds(analysis->run);
    GArray *holds = records_new(int);

    for (guint h = script->holds->len; h-- > 0 && holds->len < HOLDS_TO_EXPLAIN;)
        for (int i = 0; i < analysis->count; i++)
            if (analysis->events[i].arrived == records_at(script->holds, Hold, h)->event.arrived)
                g_array_append_val(holds, i);
    return holds;
}

/* The first of CANDIDATE's points that is an instruction; with OWN, one in the program's own
 * source. */
static const StallInstruction *choose_instruction(const GPtrArray *symbolized,
                                                  const Candidate *candidate, bool own)
{
    for (guint i = candidate->start; i < candidate->end; i++) {
        const StallInstruction *instruction = ((RecipeStall *)symbolized->pdata[i])->instruction;
        if (instruction && (!own || (instruction->symbol && instruction->symbol->own)))
            return instruction;
    }
    return NULL;
}

static void add_suspect(GPtrArray *suspects, const CodeLocation *location, SuspectRole role)
{
    if (suspects_include(suspects, location) || suspects->len == MOST_SUSPECTS)
        return;
    Suspect *suspect = struct_list_add(&suspect_type, suspects);
    *suspect = (Suspect){.role = role, .location = code_location_copy(location)};
}

static void add_from_candidate(GPtrArray *suspects, const GPtrArray *symbolized,
                               const Candidate *candidate, bool own)
{
    const StallInstruction *instruction = choose_instruction(symbolized, candidate, own);
    if (instruction)
        add_suspect(suspects, &instruction->location, candidate->role);
}

/* A lock is often taken in a small inlined function, while the race is in its caller. */
static void add_caller(GPtrArray *suspects, const StallInstruction *instruction)
{
    const InlineCaller *caller = instruction ? instruction->symbol->inlined_at : NULL;

    if (caller && instruction->flags & SITE_CALL)
        add_suspect(suspects,
                    &(CodeLocation){caller->function, caller->file, caller->line,
                                    instruction->location.module, instruction->location.offset},
                    SUSPECT_NEARBY);
}

/* The profile comes from runs that passed, so it lacks code that runs only in a failure. That line
 * has to come from the failing thread's stack. */
static void add_failing_line(GPtrArray *suspects, const Evidence *evidence)
{
    each_in (Thread, thread, evidence->threads)
        each_in (Frame, frame, thread->frames)
            if (thread->signalled && !evidence->hang && frame->module &&
                symbolize_is_own_source(frame, frame->module)) {
                CodeLocation location = code_location_of_frame(frame);
                add_suspect(suspects, &location, SUSPECT_FAILED);
                return;
            }
}

/* Locations in libraries, or with no source, are given only when the program's own lines are few.
 */
static void add_suspects(GPtrArray *suspects, const Symbolizer *symbolizer,
                         const TraceAnalysis *analysis, const Evidence *evidence)
{
    g_autoptr(GPtrArray) symbolized = struct_list_new(&recipe_stall_type);
    const Candidate *first = (const Candidate *)analysis->candidates->data;

    symbolize_points(symbolizer, analysis->points, symbolized);
    each_record (Candidate, candidate, analysis->candidates) {
        add_from_candidate(suspects, symbolized, candidate, true);
        if (suspects->len >= ENOUGH_SUSPECTS || candidate == first + analysis->candidates->len - 1)
            add_caller(suspects, choose_instruction(symbolized, first, true));
    }
    add_failing_line(suspects, evidence);
    if (suspects->len < ENOUGH_SUSPECTS)
        each_record (Candidate, candidate, analysis->candidates)
            add_from_candidate(suspects, symbolized, candidate, false);
}

void suspects_find(const Symbolizer *symbolizer, const SteeredRun *run, const Evidence *evidence,
                   GPtrArray *suspects)
{
    g_autoptr(GArray) points = records_new(PlanPoint);
    g_autoptr(GArray) candidates = records_new(Candidate);
    TraceAnalysis analysis = {
        symbolizer->profile,          run,    (const StallEvent *)run->trace->events->data,
        (int)run->trace->events->len, points, candidates};
    g_autoptr(GArray) holds = last_holds(&analysis);

    for (guint i = 0; i < holds->len; i++) {
        add_candidate(&analysis, SUSPECT_STALLED, g_array_index(holds, int, i));
        if (i == 0)
            add_candidate(&analysis, SUSPECT_INTERVENED,
                          find_intervening_event(&analysis, g_array_index(holds, int, 0)));
    }
    for (guint i = 0; i < holds->len; i++) {
        int held = g_array_index(holds, int, i);
        add_candidate(&analysis, SUSPECT_NEARBY, neighbour(&analysis, held, -1));
        add_candidate(&analysis, SUSPECT_INTERVENED, find_intervening_event(&analysis, held));
    }
    add_last_access(&analysis);
    add_suspects(suspects, symbolizer, &analysis, evidence);
}
