/* Every number that could be right for one program and wrong for the next is drawn anew for each
 * run, mostly on a logarithmic scale, so that no program is out of reach of all runs. */
#include "controller/stalls/strategy.h"

#include <math.h>

#include "base/list.h"

enum {
    LEAST_BUDGET = SECOND, /* Of work. */
    LEAST_TIME = 250 * MILLISECOND,
    MOST_BUDGET = 2 * MINUTE,
    WALL_FACTOR = 4,
    LEAST_HOLDS = 160,
    CPU_FOR_EACH_HOLD = 600, /* So that holding adds about a tenth. */
    SITES_FOR_LONG_RUNS = 400,
};

/* A plan in the making. */
typedef struct {
    const Terrain *terrain;
    Profile *profile;
    Random *random;
    StallPlan *plan;
    bool large;   /* What is in scope is. */
    bool crowded; /* The whole program is large: its threads start, wait and sleep all the time. */
    uint32_t holds; /* About how many the run can afford. */
    double phase;   /* How far through its visits a busy site is held. */
    bool follow;    /* Busy sites join the holds of others, instead. */
    double afters;  /* The chance that a site is also held just after it has run. */
    uint32_t most_held;
} Draft;

static bool chance(const Draft *draft, double probability)
{
    return random_unit(draft->random) < probability;
}

static double draw_scale(const Draft *draft, double least, double most)
{
    return random_scale(draft->random, least, most);
}

guint strategy_count(const Profile *profile, uint16_t scope)
{
    guint count = 0;
    scope |= SITE_SHARED;
    each_record (ProfileSite, site, profile->sites)
        count += (site->flags & scope) == scope &&
                 (scope != SITE_SHARED || !(site->flags & SITE_DOUBTED));
    return count;
}

static bool is_large(const Profile *profile)
{
    return strategy_count(profile, 0) > LARGE_PROFILE;
}

/* Whether there is too much in scope to give each site runs of its own. */
static bool is_wide(const Terrain *terrain)
{
    return strategy_count(terrain->profile, terrain->scope) >
           (terrain->cpu < LONG_RUN ? LARGE_PROFILE : SITES_FOR_LONG_RUNS);
}

/* In a large program the aim is to cover every site once; in a small one all soon have been, and
 * the likely ones deserve many more orders than the rest. */
static double site_weight(const Draft *draft, const ProfileSite *site)
{
    double wear = draft->large ? (1.0 + site->tried) * (1.0 + site->tried) : 1 + site->tried / 8.0;
    return ~site->flags & draft->terrain->scope ? 0 : site->weight / wear;
}

/* Up to COUNT sites, favouring those that were tried least, so that in time all are covered. */
static GPtrArray *choose_sites(const Draft *draft, guint count)
{
    GArray *sites = draft->profile->sites;
    g_autofree double *sums = g_new0(double, sites->len + 1);
    GPtrArray *chosen = g_ptr_array_new();

    for (guint i = 0; i < sites->len; i++)
        sums[i + 1] = sums[i] + site_weight(draft, records_at(sites, ProfileSite, i));
    for (guint tries = 0; tries < 3 * count && chosen->len < count && sums[sites->len] > 0;
         tries++) {
        ProfileSite *site =
            records_at(sites, ProfileSite, random_weighted(draft->random, sums, sites->len));
        if (!g_ptr_array_find(chosen, site, NULL)) {
            g_ptr_array_add(chosen, site);
            site->tried += site->tried < UINT8_MAX;
        }
    }
    return chosen;
}

static void add_site(const Draft *draft, const ProfileSite *site, PlanPoint point)
{
    point.place = site->place;
    stall_plan_add(draft->plan, point);
    /* What follows a rare site may be a busy one, or may share nothing in the runs so far. */
    if (chance(draft, draft->afters) && !profile_site(draft->profile, site->place + site->size))
        stall_plan_add(draft->plan, plan_point_after_site(site, point));
}

/* About how often SITE is visited once the plan has taken effect. */
static uint32_t visits_left(const Draft *draft, const ProfileSite *site)
{
    return (uint32_t)ceil(MAX(site->count, 1) * (1 - draft->terrain->skipped));
}

/* Holds SITE at all its visits if it has no more than ALLOWED, and otherwise at a stretch of them.
 * Its count is over all threads, while visits are each thread's own. */
static void lead(const Draft *draft, const ProfileSite *site, uint32_t allowed)
{
    PlanPoint point = {.role = ROLE_LEAD, .count = allowed};
    if (visits_left(draft, site) > allowed) {
        point.count = MAX(allowed / 2, 1);
        point.from = (uint32_t)(draft->phase * (visits_left(draft, site) - point.count));
    }
    add_site(draft, site, point);
}

static void follow(const Draft *draft, const ProfileSite *site)
{
    add_site(draft, site, (PlanPoint){.role = ROLE_FOLLOW, .period = 2, .count = 2});
}

/* The call into a library stands for the library's insides, and an access for the calls to it. */
static bool is_redundant(const ProfileSite *site, const ProfileSite *seed)
{
    return site != seed &&
           (site->flags & (SITE_WRAPPER | SITE_SPAWNS | (SITE_RUNTIME & ~seed->flags)));
}

static void focus_on(const Draft *draft, ProfileSite *seed, uint32_t holds)
{
    g_autoptr(GPtrArray) peers = g_ptr_array_new();

    g_ptr_array_add(peers, seed);
    profile_peers(draft->profile, seed, !draft->large && chance(draft, 0.4) ? NULL : draft->random,
                  peers);
    for (guint i = peers->len; i-- > 0;)
        if (is_redundant(peers->pdata[i], seed))
            g_ptr_array_remove_index(peers, i);

    uint32_t allowed = CLAMP(holds / peers->len, 4, 2 * RARE_COUNT);
    for (guint i = 0; i < MIN(peers->len, holds); i++) {
        const ProfileSite *site = peers->pdata[i];
        if (site == seed || site->count <= MAX(allowed, RARE_COUNT))
            lead(draft, site, MAX(allowed, MIN(site->count, RARE_COUNT)));
        else if (draft->follow)
            follow(draft, site);
        else if (seed->count > RARE_COUNT)
            lead(draft, site, allowed);
    }
}

static void add_moment(const Draft *draft, Moment moment, double probability)
{
    if (!chance(draft, probability))
        return;
    PlanPoint point = {place_make(MODULE_MOMENTS, moment), ROLE_LEAD, .count = 16};
    if (moment >= MOMENT_WAIT && chance(draft, draft->crowded ? 0.7 : 0.15))
        point.from = (uint32_t)draw_scale(draft, 1, draft->crowded ? 2000 : 100);
    if (moment == MOMENT_SPAWNED)
        point.count = 128;
    stall_plan_add(draft->plan, point);
}

/* SCALE multiplies each moment's usual chance. */
static void add_moments(const Draft *draft, double scale)
{
    static const double chances[MOMENT_COUNT] = {
        [MOMENT_THREAD_START] = 0.35, [MOMENT_SPAWNED] = 0.25, [MOMENT_THREAD_EXIT] = 0.15,
        [MOMENT_PROCESS_EXIT] = 0.45, [MOMENT_WAIT] = 0.1,     [MOMENT_WOKEN] = 0.35,
        [MOMENT_WOKE_ANOTHER] = 0.15, [MOMENT_SIGNAL] = 0.6,   [MOMENT_SYSCALL] = 0.12,
    };
    for (Moment moment = 0; moment < MOMENT_COUNT; moment++)
        add_moment(draft, moment, scale * chances[moment]);
}

static void plan_focus(Draft *draft)
{
    guint count = (guint)draw_scale(draft, 1, draft->large ? 24 : 4);
    g_autoptr(GPtrArray) seeds = choose_sites(draft, count);

    add_moments(draft, draft->crowded ? 0.05 : 0.5);
    for (guint i = 0; i < seeds->len; i++)
        focus_on(draft, seeds->pdata[i], draft->holds / seeds->len);
}

/* Code that is written together is linked together, so a stretch of addresses is a subsystem. */
static void plan_shuffle(Draft *draft)
{
    g_autoptr(GPtrArray) seeds = choose_sites(draft, 1);
    GArray *sites = draft->profile->sites;

    add_moments(draft, draft->crowded ? 0.05 : 0.6);
    if (seeds->len == 0)
        return;
    const ProfileSite *seed = seeds->pdata[0];
    uint32_t rare = (uint32_t)fmax(MIN(seed->count, RARE_COUNT), draw_scale(draft, 2, 64));
    uint16_t needed = chance(draft, 0.1) ? 0 : seed->flags & SITE_SHARED;
    int64_t centre = seed - (ProfileSite *)sites->data, holds = 2 * (int64_t)draft->holds;
    double busy = chance(draft, 0.15) ? 0.3 : 0;

    for (int64_t i = 0; i < 2 * (int64_t)sites->len && holds > 0; i++) {
        int64_t index = centre + (i % 2 ? -(i + 1) / 2 : i / 2);
        const ProfileSite *site =
            index >= 0 && index < sites->len ? records_at(sites, ProfileSite, index) : NULL;
        if (!site || place_module(site->place) != place_module(seed->place) ||
            (site->flags & needed) != needed || is_redundant(site, seed))
            continue;
        if (site->count <= rare || site == seed)
            lead(draft, site, rare);
        else if (!chance(draft, busy))
            continue;
        else if (draft->follow)
            follow(draft, site);
        else
            lead(draft, site, 4);
        holds -= site->count <= rare ? site->count : 4;
    }
}

/* Holds SITE at about TIMES of its visits, either before it or after. */
static void hold_now_and_then(const Draft *draft, const ProfileSite *site, double times)
{
    PlanPoint point = {
        site->place, ROLE_SPARSE, .from = draft->most_held, .count = (uint32_t)ceil(2 * times),
        .period = (uint32_t)fmin(ceil(visits_left(draft, site) / times), UINT32_MAX)};

    stall_plan_add(draft->plan, chance(draft, 0.3) ? plan_point_after_site(site, point) : point);
}

/* The guest's time that holds are planned to take. Their limit leaves room beyond it. */
static uint32_t time_budget(const PlanHeader *header)
{
    return header->wall_limit / WALL_FACTOR;
}

/* Few holds are long ones. */
static void plan_sweep(Draft *draft)
{
    PlanHeader *header = &draft->plan->header;
    double holds = draw_scale(draft, chance(draft, 0.7) ? 32 : 1, draft->holds);
    g_autoptr(GPtrArray) sites =
        choose_sites(draft, (guint)draw_scale(draft, 1 + holds / 8, holds));

    draft->most_held = 1 + (uint32_t)random_below(draft->random, 4);
    header->order = ORDER_BY_ARRIVAL;
    header->run_ahead = (uint32_t)draw_scale(draft, 300, header->budget / holds);
    if (holds < 8)
        header->linger = (uint32_t)draw_scale(draft, 3 * MILLISECOND, time_budget(header) / holds);
    add_moments(draft, draft->crowded ? 0.02 : 0.1);
    for (guint i = 0; i < sites->len; i++)
        hold_now_and_then(draft, sites->pdata[i], holds / sites->len);
}

static void plan_threads(Draft *draft)
{
    while (draft->plan->points->len == 0)
        add_moments(draft, 1.8);
}

StallPlan *strategy_empty_plan(const Terrain *terrain)
{
    StallPlan *plan = stall_plan_new();
    plan->header.seed = random_next(terrain->random);
    /* The next midnight, so that no file is from the future and a day's runs can share a start. */
    plan->header.date = (uint32_t)((clock_wall() / DAY + 1) * (DAY / SECOND));
    plan->header.budget = CLAMP(terrain->work, LEAST_BUDGET, MOST_BUDGET);
    plan->header.wall_limit = WALL_FACTOR * CLAMP(terrain->duration, LEAST_TIME, MOST_BUDGET);
    plan->header.run_ahead = CLAMP(terrain->work, 8 * MILLISECOND, plan->header.budget / 4);
    return plan;
}

/* Threads that sleep for fixed times keep in step, as they would not on a real machine. So they are
 * woken late, and each hold may last for about one of their sleeps. */
static void unsettle_sleepers(const Draft *draft)
{
    PlanHeader *header = &draft->plan->header;
    double sleep = (double)draft->terrain->sleep;

    header->linger = (uint32_t)fmin(draw_scale(draft, sleep, 3 * sleep), time_budget(header));
    stall_plan_add(draft->plan,
                   (PlanPoint){place_make(MODULE_MOMENTS, MOMENT_SLEEP), ROLE_SPARSE,
                               .from = UINT32_MAX, .period = (uint32_t)draw_scale(draft, 2, 6),
                               .count = draft->holds});
}

static void draw_manner(Draft *draft)
{
    static const HoldOrder orders[] = {
        ORDER_BY_BURST, ORDER_BY_BURST, ORDER_BY_BURST, ORDER_BY_BURST, ORDER_BY_BURST,
        ORDER_BY_VISIT, ORDER_BY_VISIT, ORDER_BY_VISIT, ORDER_BY_POINT, ORDER_BY_POINT};
    static const uint32_t stickiness[] = {0, 0, 0, 128, 192, 232};
    PlanHeader *header = &draft->plan->header;

    header->order = orders[random_below(draft->random, G_N_ELEMENTS(orders))];
    header->burst_gap = (uint32_t)draw_scale(draft, 20, 800);
    header->burst_reach = (uint32_t)draw_scale(draft, 1, 12);
    header->stickiness = stickiness[random_below(draft->random, G_N_ELEMENTS(stickiness))];
    if (draft->large || chance(draft, 0.15))
        header->run_ahead = (uint32_t)draw_scale(draft, MILLISECOND, header->run_ahead);
    if (chance(draft, draft->crowded ? 0.3 : 0.65))
        header->linger = (uint32_t)draw_scale(draft, MILLISECOND / 2.0,
                                              time_budget(header) / (draft->crowded ? 64.0 : 8.0));
    if (draft->terrain->sleep > 0 && chance(draft, draft->crowded ? 0.2 : 0.6))
        unsettle_sleepers(draft);
    if (chance(draft, 0.2))
        header->disorder = (uint32_t)draw_scale(draft, 4, 128);
    draft->follow = chance(draft, 0.5);
    draft->afters = chance(draft, 0.6) ? 0 : draw_scale(draft, 0.2, 1);
    /* The first visits are special, and so are the last, of one thread or of two. */
    draft->phase = chance(draft, 0.25)   ? 0
                   : chance(draft, 0.25) ? 1 / floor(draw_scale(draft, 1, 5))
                                         : random_unit(draft->random) / draw_scale(draft, 1, 4);
}

StallPlan *strategy_plan(Strategy strategy, const Terrain *terrain)
{
    static void (*const planners[STRATEGY_COUNT])(Draft *) = {
        [STRATEGY_FOCUS] = plan_focus,
        [STRATEGY_SHUFFLE] = plan_shuffle,
        [STRATEGY_THREADS] = plan_threads,
        [STRATEGY_SWEEP] = plan_sweep,
    };
    Draft draft = {
        .terrain = terrain,
        .profile = terrain->profile,
        .random = terrain->random,
        .plan = strategy_empty_plan(terrain),
        .large = is_wide(terrain),
        .crowded = is_large(terrain->profile),
        .holds = CLAMP(terrain->cpu / CPU_FOR_EACH_HOLD, LEAST_HOLDS, MAX_EVENTS / 4),
    };
    draw_manner(&draft);
    planners[strategy](&draft);
    return draft.plan;
}

double strategy_prior(Strategy strategy, const Terrain *terrain)
{
    static const double priors[STRATEGY_COUNT][2] = {
        [STRATEGY_FOCUS] = {0.3, 0.25},
        [STRATEGY_SHUFFLE] = {0.2, 0.1},
        [STRATEGY_THREADS] = {0.1, 0.05},
        [STRATEGY_SWEEP] = {0.4, 0.6},
    };
    return priors[strategy][is_wide(terrain)];
}
