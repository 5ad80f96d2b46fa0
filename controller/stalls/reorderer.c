#include "controller/stalls/reorderer.h"

#include <math.h>

enum {
    LEAST_SURVEY = 10 * SECOND, /* Of processor time, unless the timeout is less. */
    SURVEY_SLOWDOWN = 12,
    LONGEST_SURVEY_GAP = 100, /* Its own runs. */
    EAGER_RUNS = 8,           /* Within these, a survey comes on top of its share. */
    LEAST_HOLDS = 200,
    CPU_FOR_EACH_HOLD = 500,
    FEW_CANDIDATES = 60,
    SHORTEST_RUN_AHEAD = 300,
    GUARDED_CODE = 160, /* Bytes. */
    GUARDED_SITES = 3,
};

/* x86 allows only one kind of reordering, which few algorithms mind. So there it has the usual
 * share only once a survey has seen threads signal to each other in that way. */
static const double usual_share = 0.3;
static const double x86_share = 0.08;
static const double focused_share = 0.8;

typedef struct {
    DelayCandidate seen;
    float tried;
} Candidate;

struct Reorderer {
    double share;
    double credit;      /* It takes a run whenever this reaches 1. */
    GArray *candidates; /* Candidate, by rising place. */
    int64_t runs;
    int64_t survey_at; /* A count of its runs. */
    Micros survey_cpu;
    Micros delay_cpu;
};

Reorderer *reorderer_new(Arch arch)
{
    Reorderer *reorderer = g_new0(Reorderer, 1);

    reorderer->share = arch == ARCH_AARCH64 || arch == ARCH_ARM32 ? usual_share : x86_share;
    reorderer->candidates = records_new(Candidate);
    return reorderer;
}

void reorderer_free(Reorderer *reorderer)
{
    g_array_unref(reorderer->candidates);
    g_free(reorderer);
}

void reorderer_focus(Reorderer *reorderer, bool needed)
{
    reorderer->share = needed ? focused_share : 0;
    reorderer->credit = needed;
}

bool plan_reorders(const StallPlan *plan)
{
    each_record (const PlanPoint, point, plan->points)
        if (point->reach)
            return true;
    return false;
}

static double worth(const Candidate *candidate, const Terrain *terrain)
{
    static const double by_grade[GRADE_COUNT] = {1, 6, 30};
    const ProfileSite *site = profile_site(terrain->profile, candidate->seen.place);
    uint16_t flags = site ? site->flags : 0;

    return by_grade[candidate->seen.grade] * (~flags & terrain->scope ? 0.01 : 1) /
           pow(1 + candidate->tried, 1.5);
}

/* Running sums of the candidates' weights. A small module must not be drowned by a large one. */
static double *weigh(const Reorderer *reorderer, const Terrain *terrain)
{
    const Candidate *all = (const Candidate *)reorderer->candidates->data;
    guint count = reorderer->candidates->len;
    double *sums = g_new0(double, count + 1);

    for (guint start = 0, end = 0; start < count; start = end) {
        uint32_t identity = place_module(all[start].seen.place);
        while (end < count && place_module(all[end].seen.place) == identity)
            end++;
        const StallModule *module = module_find(terrain->profile->modules, identity);
        double scale = pow(10.0 + end - start, -0.6);
        if (identity != MODULE_GENERATED)
            scale *= !module ? 0.001 : module_is_runtime(module->path) ? 0.1 : 1;
        for (guint i = start; i < end; i++)
            sums[i + 1] = sums[i] + scale * worth(&all[i], terrain);
    }
    return sums;
}

/* About HOLDS of the visits: either a stretch of them, or spread over the run. They were counted
 * over all threads, while a plan counts each thread's own. */
static PlanPoint delay_at(const DelayCandidate *candidate, uint32_t holds, const Terrain *terrain)
{
    Random *random = terrain->random;
    double visits = candidate->visits * (1 - terrain->skipped) / random_scale(random, 1, 4);
    PlanPoint point = {candidate->place, ROLE_LEAD, .count = holds};
    /* More overtakers may undo what the first did, but seldom when they are loads. */
    bool far = random_unit(random) < (candidate->kind == DELAY_LOAD ? 0.7 : 0.1);

    point.reach = far ? REACH_FAR : REACH_VARIES;
    if (visits > holds && random_unit(random) < 0.5) {
        point.period = (uint32_t)(visits / holds);
        point.from = random_below(random, point.period);
    } else if (random_unit(random) < (visits > holds ? 0.7 : 0.25)) {
        point.from = (uint32_t)(random_unit(random) * visits);
    }
    return point;
}

/* An ordinary hold before the other thread's two accesses keeps the threads in step. Without one,
 * that thread may make all of its accesses before the first delay, or during it. */
static PlanPoint pace_at(Place partner, PlanPoint delay)
{
    delay.place = partner;
    delay.reach = 0;
    return delay;
}

/* A lock that lacks a barrier lets two threads in, which shows only if one is then held inside. So
 * this picks a shared site in the code that follows PLACE; 0 if there is none. */
static Place pick_guarded(Place place, const Terrain *terrain)
{
    Place picked = 0;
    uint32_t seen = 0;

    for (Place after = place + 1; after < place + GUARDED_CODE; after++) {
        const ProfileSite *site = profile_site(terrain->profile, after);
        if (site && (site->flags & SITE_SHARED) && random_below(terrain->random, ++seen) == 0)
            picked = after;
    }
    return picked;
}

static void add_delays(Reorderer *reorderer, const Terrain *terrain, StallPlan *plan)
{
    GArray *candidates = reorderer->candidates;
    g_autofree double *sums = weigh(reorderer, terrain);
    uint32_t holds = CLAMP(terrain->cpu / CPU_FOR_EACH_HOLD, LEAST_HOLDS, MAX_EVENTS / 4);
    guint count =
        (guint)(candidates->len <= FEW_CANDIDATES
                    ? random_scale(terrain->random, 1, 5)
                    : random_scale(terrain->random, 4, MIN(candidates->len, holds) / 4.0));

    bool paces = random_unit(terrain->random) < (candidates->len <= FEW_CANDIDATES ? 0.6 : 0.2);
    bool holds_inside =
        random_unit(terrain->random) < (candidates->len <= FEW_CANDIDATES ? 0.5 : 0.1);
    g_autoptr(GArray) delays = records_new(PlanPoint);

    for (guint i = 0; i < count; i++) {
        Candidate *candidate = records_at(candidates, Candidate,
                                          random_weighted(terrain->random, sums, candidates->len));
        candidate->tried += 0.25F;
        PlanPoint delay = delay_at(&candidate->seen, MAX(holds / count / 2, 1), terrain);
        g_array_append_val(delays, delay);
        if (paces && candidate->seen.partner)
            stall_plan_add(plan, pace_at(candidate->seen.partner, delay));
        for (int n = 0; holds_inside && candidate->seen.kind == DELAY_STORE && n < GUARDED_SITES;
             n++) {
            Place inside = pick_guarded(n % 2 ? candidate->seen.partner : delay.place, terrain);
            if (inside)
                stall_plan_add(plan, pace_at(inside, delay));
        }
    }
    /* Of two points at one place, the later stands. */
    each_record (const PlanPoint, delay, delays)
        stall_plan_add(plan, *delay);
}

/* Otherwise the first thread to start may do all its work before the next begins. */
static void shuffle_starts(StallPlan *plan)
{
    plan->header.order = ORDER_BY_VISIT;
    stall_plan_add(
        plan, (PlanPoint){place_make(MODULE_MOMENTS, MOMENT_THREAD_START), ROLE_LEAD, .count = 1});
}

/* Mostly the delays are the plan's only holds. Some bugs need threads to be in a rare order too. */
static void plan_delays(Reorderer *reorderer, const Terrain *terrain, StallPlan *plan)
{
    PlanHeader *header = &plan->header;
    double kept = random_unit(terrain->random);

    g_array_set_size(plan->steps, 0);
    records_keep(PlanPoint, point, plan->points,
                 point->role != ROLE_WATCH &&
                     kept < (place_module(point->place) == MODULE_MOMENTS ? 0.3 : 0.1));
    header->flags = 0;
    header->order = random_below(terrain->random, 2) ? ORDER_BY_VISIT : ORDER_BY_ARRIVAL;
    if (random_below(terrain->random, 2))
        header->run_ahead =
            (uint32_t)random_scale(terrain->random, SHORTEST_RUN_AHEAD, header->run_ahead);
    if (random_below(terrain->random, 2))
        shuffle_starts(plan);
    add_delays(reorderer, terrain, plan);
}

/* Each survey has the holds that the explorer chose, so each sees threads in other orders. */
static bool needs_survey(const Reorderer *reorderer)
{
    bool is_cheap = reorderer->survey_cpu < SECOND ||
                    reorderer->survey_cpu < reorderer->delay_cpu / 2 ||
                    reorderer->candidates->len == 0;
    return reorderer->runs >= reorderer->survey_at && is_cheap;
}

void reorderer_amend(Reorderer *reorderer, const Terrain *terrain, Micros timeout, StallPlan *plan)
{
    if (terrain->profile->sites->len == 0 || (reorderer->credit += reorderer->share) < 1)
        return;
    reorderer->credit--;
    if (needs_survey(reorderer)) {
        Micros enough = CLAMP(SURVEY_SLOWDOWN * terrain->cpu, LEAST_SURVEY, LONGEST_STALL);
        plan->header.flags = PLAN_SURVEY;
        plan->header.learn_limit = MIN(enough, timeout);
        shuffle_starts(plan);
        reorderer->survey_at = reorderer->runs + MIN(2 + reorderer->runs / 3, LONGEST_SURVEY_GAP);
        reorderer->credit += reorderer->runs < EAGER_RUNS;
    } else if (reorderer->candidates->len > 0) {
        plan_delays(reorderer, terrain, plan);
    }
    reorderer->runs++;
}

/* Generated code may have several with one place. */
static void learn(GArray *candidates, const StallTrace *trace)
{
    guint kept = 0;

    each_record (const DelayCandidate, seen, trace->candidates)
        if (seen->grade < GRADE_COUNT && place_module(seen->place) != MODULE_MOMENTS)
            records_add(candidates, Candidate, {*seen, 0});
    g_array_sort(candidates, records_compare_places);
    each_record (const Candidate, candidate, candidates) {
        Candidate *last = kept ? records_at(candidates, Candidate, kept - 1) : NULL;
        if (!last || last->seen.place != candidate->seen.place) {
            *records_at(candidates, Candidate, kept++) = *candidate;
            continue;
        }
        uint32_t visits = MAX(last->seen.visits, candidate->seen.visits);
        if (candidate->seen.grade >= last->seen.grade)
            last->seen = candidate->seen;
        last->seen.visits = visits;
    }
    g_array_set_size(candidates, kept);
}

/* In a large program there always is such a candidate, and many other bugs to look for. */
static bool is_promising(GArray *candidates, const StallTrace *trace)
{
    each_record (const Candidate, candidate, candidates) {
        const StallModule *module =
            module_find(trace->modules, place_module(candidate->seen.place));
        if (candidate->seen.grade >= GRADE_FLAG && module && !module_is_runtime(module->path))
            return candidates->len <= FEW_CANDIDATES;
    }
    return false;
}

bool reorderer_observe(Reorderer *reorderer, const SteeredRun *run, Micros cpu)
{
    if (run->plan->header.flags & PLAN_SURVEY) {
        reorderer->survey_cpu += cpu;
        learn(reorderer->candidates, run->trace);
        if (is_promising(reorderer->candidates, run->trace))
            reorderer->share = MAX(reorderer->share, usual_share);
        return true;
    }
    reorderer->delay_cpu += plan_reorders(run->plan) ? cpu : 0;
    return plan_reorders(run->plan);
}
