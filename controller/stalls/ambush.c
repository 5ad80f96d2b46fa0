#include "controller/stalls/ambush.h"

#include <math.h>

#include "base/list.h"

enum {
    MOST_WAITERS = 96,
    LOOK_BACK = 3,
    VICTIM_TRIES = 24,
    NARROW_GAP = 40, /* In work, as a plan counts it. */
};

static const StallEvent *first_event(const Terrain *terrain)
{
    return (const StallEvent *)terrain->take->trace->events->data;
}

/* What the same thread did before, or NULL. */
static const StallEvent *event_before(const Terrain *terrain, const StallEvent *event)
{
    for (ptrdiff_t i = event - first_event(terrain) - 1; i >= 0; i--)
        if (first_event(terrain)[i].thread == event->thread)
            return &first_event(terrain)[i];
    return NULL;
}

/* Whether the same thread does something more at once. */
static bool has_sequel(const Terrain *terrain, const StallEvent *event)
{
    const StallEvent *end = first_event(terrain) + terrain->take->trace->events->len;

    for (const StallEvent *next = event + 1; next < end; next++)
        if (next->thread == event->thread)
            return next->gap < NARROW_GAP;
    return false;
}

static bool is_waking(const Terrain *terrain, const StallEvent *event)
{
    return steered_run_point(terrain->take, event).place ==
           place_make(MODULE_MOMENTS, MOMENT_WOKEN);
}

static const ProfileSite *site_of(const Terrain *terrain, const StallEvent *event)
{
    PlanPoint point = steered_run_point(terrain->take, event);
    const ProfileSite *site = profile_site(terrain->profile, point.place);
    return site && !event->followed && !point.after && site->count <= 4 * RARE_COUNT ? site : NULL;
}

/* A thread that is woken has yet to act on what it waited for, so that is a visit to the call in
 * which it waited. */
static const ProfileSite *victim_site(const Terrain *terrain, const StallEvent *event)
{
    if (!is_waking(terrain, event))
        return site_of(terrain, event);
    const StallEvent *call = event_before(terrain, event);
    const ProfileSite *site = call ? site_of(terrain, call) : NULL;
    return site && (site->flags & (SITE_CALL | SITE_SPAWNS)) == SITE_CALL ? site : NULL;
}

static bool one_in(const Terrain *terrain, uint64_t times)
{
    return random_below(terrain->random, times) == 0;
}

/* A key for each event. Threads that began at one place are alike, and so are their visits. */
static GPtrArray *find_keys(const Terrain *terrain)
{
    g_autoptr(GHashTable) origins = g_hash_table_new(NULL, NULL);
    GPtrArray *keys = g_ptr_array_new();

    each_record (StallEvent, event, terrain->take->trace->events) {
        gpointer thread = GUINT_TO_POINTER(event->thread);
        const StallEvent *first = g_hash_table_lookup(origins, thread);
        if (!first && site_of(terrain, event))
            g_hash_table_insert(origins, thread, event);
        uint64_t origin = random_mix(steered_run_point(terrain->take, first ?: event).place);
        Place place = steered_run_point(terrain->take, event).place;
        g_ptr_array_add(keys, GSIZE_TO_POINTER(random_mix(origin ^ place) + event->visit));
    }
    return keys;
}

static guint count_of(GHashTable *counts, gpointer key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, key));
}

static guint count_up(GHashTable *counts, gpointer key)
{
    guint before = count_of(counts, key);
    g_hash_table_insert(counts, key, GUINT_TO_POINTER(before + 1));
    return before;
}

/* How likely it is that EVENT closes a window. Most often its thread has just used the same word
 * or lock, and above all has read what it now writes. */
static double window_odds(const Terrain *terrain, const StallEvent *event)
{
    const ProfileSite *site = victim_site(terrain, event);
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    double odds = 0.15;

    if (is_waking(terrain, event))
        return 1;
    profile_peers(terrain->profile, site, NULL, peers);
    for (int left = LOOK_BACK; left > 0 && (event = event_before(terrain, event));) {
        const ProfileSite *earlier = site_of(terrain, event);
        if (g_ptr_array_find(peers, earlier, NULL))
            odds = MAX(odds, site->flags & ~earlier->flags & SITE_WRITES ? 1 : 0.4);
        left = event->gap < NARROW_GAP ? left - 1 : 0;
    }
    return odds;
}

/* What the first thread did after several others had all finished is mostly its checking of their
 * results, which no order could bring forward. This gives the last event before that. */
static const StallEvent *before_epilogue(const Terrain *terrain)
{
    const StallEvent *last = NULL, *end = NULL;
    bool several = false;

    each_record (StallEvent, event, terrain->take->trace->events) {
        end = event;
        if (event->thread != FIRST_THREAD) {
            several |= last && last->thread != event->thread;
            last = event;
        }
    }
    return several ? last : end;
}

/* First visits are the likeliest to matter, until they have had many turns. Near a known bug, so
 * are those that its recipe holds. */
static double visit_odds(const Terrain *terrain, uint32_t visit)
{
    uint32_t distance = visit;

    for (guint i = 0; i < terrain->visits->len; i++) {
        uint32_t known = g_array_index(terrain->visits, uint32_t, i);
        distance = MIN(distance, MAX(known, visit) - MIN(known, visit));
    }
    return pow(1 + distance, -0.6 - 1 / (1 + g_hash_table_size(terrain->victims) / 100.0));
}

/* A wide window is hit by any disturbance, so the likeliest victim comes close behind another
 * event. One that has had its turn waits for the rest, and a crowd of threads counts as one. */
static const StallEvent *choose_victim(const Terrain *terrain, const GPtrArray *keys)
{
    g_autoptr(GHashTable) crowds = g_hash_table_new(NULL, NULL);
    const StallEvent *victim = NULL, *last = before_epilogue(terrain);
    double total = 0;

    for (guint i = 0; i < keys->len; i++)
        count_up(crowds, keys->pdata[i]);
    each_record (StallEvent, event, terrain->take->trace->events) {
        const ProfileSite *site = victim_site(terrain, event);
        if (!site)
            continue;
        gpointer key = keys->pdata[event - first_event(terrain)];
        double weight =
            site->weight * sqrt(MIN(site->count, RARE_COUNT)) * visit_odds(terrain, event->visit) /
            pow(1 + count_of(terrain->victims, key), 1.5) /
            (1 + count_of(terrain->victims, GSIZE_TO_POINTER(site->place)) / 4.0) /
            count_of(crowds, key) * (event->gap < NARROW_GAP ? 1 : 0.3) * (event > last ? 0.2 : 1) *
            (is_waking(terrain, event) ? 4 : 1) * (~site->flags & terrain->scope ? 0.001 : 1);
        total += weight;
        if (random_unit(terrain->random) * total < weight)
            victim = event;
    }
    return victim;
}

typedef struct {
    const StallEvent *victim;
    const StallEvent *opener; /* An event of its thread shortly before it, or the victim itself. */
    GPtrArray *waiters;       /* StallEvent */
} Ambush;

static void drop_epilogue(const Terrain *terrain, GPtrArray *waiters)
{
    const StallEvent *last = before_epilogue(terrain);
    guint kept = waiters->len;

    while (kept > 0 && (const StallEvent *)waiters->pdata[kept - 1] > last)
        kept--;
    if (kept > 0 && !one_in(terrain, 4))
        g_ptr_array_set_size(waiters, (int)kept);
}

static void find_waiters(const Terrain *terrain, Ambush *ambush)
{
    const StallEvent *victim = ambush->opener = ambush->victim;
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    uint64_t left = 2 + random_below(terrain->random, LOOK_BACK);

    for (const StallEvent *event = victim; event && left > 0;
         event = event_before(terrain, event)) {
        if (!site_of(terrain, event))
            continue;
        profile_peers(terrain->profile, site_of(terrain, event), NULL, peers);
        ambush->opener = event;
        left--;
    }
    each_record (StallEvent, event, terrain->take->trace->events)
        if (event->thread != victim->thread && ambush->waiters->len < MOST_WAITERS &&
            g_ptr_array_find(peers, site_of(terrain, event), NULL))
            g_ptr_array_add(ambush->waiters, event);
    drop_epilogue(terrain, ambush->waiters);
}

/* 1 if the thread of BEFORE works for long until AFTER, or gives way to another; 0 if it comes at
 * once. */
static double apartness(const StallEvent *before, const StallEvent *after)
{
    double time = 0;

    for (const StallEvent *event = before + 1; event <= after; event++)
        time += event->thread == before->thread ? event->gap : 0;
    return before->thread != after->thread ? 1 : pow(fmin(time / NARROW_GAP, 1), 3);
}

/* How many of EVENTS go before a cut: at least one, and perhaps all. A thread is mostly to be found
 * in its long gaps, so those are the states that matter most; but a second narrow window must have
 * its chance too. */
static guint choose_cut(const Terrain *terrain, GPtrArray *events, bool narrow)
{
    guint cut = events->len;
    double total = narrow ? 0 : 1;

    for (guint i = 1; i < events->len; i++) {
        double weight = narrow ? 1 : apartness(events->pdata[i - 1], events->pdata[i]);
        total += weight;
        if (random_unit(terrain->random) * total < weight)
            cut = i;
    }
    return cut;
}

/* Each site counts once, so that the one thread that differs from a crowd has a fair chance. */
static uint32_t choose_intruder(const Terrain *terrain, GPtrArray *waiters)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint32_t intruder = 0;

    each_in (StallEvent, event, waiters)
        if (g_hash_table_add(seen, GUINT_TO_POINTER(event->point + 1)) &&
            random_below(terrain->random, g_hash_table_size(seen)) == 0)
            intruder = event->thread;
    return intruder;
}

static void add_step(StallPlan *plan, PlanPoint point, const StallEvent *event)
{
    stall_plan_add_step(plan, point,
                        (PlanStep){.thread = event->thread, .visit = event->visit, .cue = NO_STEP});
}

static void add_steps(StallPlan *plan, const Terrain *terrain, GPtrArray *events, guint from,
                      guint to)
{
    for (guint i = from; i < to; i++)
        add_step(plan, steered_run_point(terrain->take, events->pdata[i]), events->pdata[i]);
}

static int compare_threads(const void *a, const void *b, void *salt)
{
    uint64_t first = random_mix((*(const StallEvent *const *)a)->thread + *(uint64_t *)salt);
    uint64_t second = random_mix((*(const StallEvent *const *)b)->thread + *(uint64_t *)salt);
    return (first > second) - (first < second);
}

/* Often only one thread must get in. It may have to begin before the window opens, and to be
 * stopped before it has put things right again. */
static void lay(StallPlan *plan, const Terrain *terrain, const Ambush *ambush)
{
    uint32_t intruder = one_in(terrain, 2) ? choose_intruder(terrain, ambush->waiters) : 0;
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    const ProfileSite *site = site_of(terrain, ambush->victim);
    PlanPoint point = {.place = steered_run_point(terrain->take, ambush->victim).place};

    if (!one_in(terrain, 3)) /* Thread by thread, in any order. The sort is stable. */
        g_ptr_array_sort_with_data(ambush->waiters, compare_threads,
                                   &(uint64_t){random_next(terrain->random)});
    each_in (StallEvent, event, ambush->waiters)
        g_ptr_array_add(!intruder || event->thread == intruder ? ahead : behind, event);
    guint end = choose_cut(terrain, ahead, one_in(terrain, 4));
    guint start = ambush->opener != ambush->victim && one_in(terrain, 5)
                      ? choose_cut(terrain, ahead, true)
                      : 0;
    if (start >= end)
        end = ahead->len;
    /* Just after a write is a window of its own only if no site follows to stand for it. */
    if (site && (site->flags & SITE_WRITES) &&
        one_in(terrain, has_sequel(terrain, ambush->victim) ? 16 : 3))
        point = plan_point_after_site(site, point);

    add_steps(plan, terrain, ahead, 0, start);
    if (start > 0)
        add_step(plan, steered_run_point(terrain->take, ambush->opener), ambush->opener);
    add_steps(plan, terrain, ahead, start, end);
    add_step(plan, point, ambush->victim);
    add_steps(plan, terrain, ahead, end, ahead->len);
    add_steps(plan, terrain, behind, 0, behind->len);
}

/* Every thread that comes to the victim's site waits there for the others, as in a cycle of locks.
 */
static bool lay_for_crowd(StallPlan *plan, const Terrain *terrain, const StallEvent *victim)
{
    g_autoptr(GPtrArray) crowd = g_ptr_array_new();
    const StallEvent *last = before_epilogue(terrain);

    each_record (StallEvent, event, terrain->take->trace->events)
        if (event->point == victim->point && event->visit == victim->visit && event <= last &&
            crowd->len < MOST_WAITERS)
            g_ptr_array_insert(crowd, (int)random_below(terrain->random, crowd->len + 1), event);
    if (crowd->len < 2 || !one_in(terrain, crowd->len == 2 ? 10 : 4))
        return false;
    add_steps(plan, terrain, crowd, 0, crowd->len);
    return true;
}

/* The other way round: the rare visit waits until busy code is in a window, and then gets in. */
static bool lay_for_busy_code(StallPlan *plan, const Terrain *terrain, const StallEvent *rare)
{
    const StallEvent *end =
        records_at(terrain->take->trace->events, StallEvent, terrain->take->trace->events->len - 1);
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    const ProfileSite *busy = NULL;
    guint seen = 0;
    int left = LOOK_BACK;

    for (const StallEvent *event = rare; event <= end && left > 0; event++)
        if (event->thread == rare->thread && site_of(terrain, event)) {
            profile_peers(terrain->profile, site_of(terrain, event), NULL, peers);
            left--;
        }
    each_in (const ProfileSite, site, peers)
        if (site->count > RARE_COUNT && !(site->flags & (SITE_RUNTIME | SITE_WRAPPER)) &&
            one_in(terrain, ++seen))
            busy = site;
    if (!busy)
        return false;

    PlanPoint point = {.place = busy->place};
    add_step(plan, steered_run_point(terrain->take, rare), rare);
    if (!one_in(terrain, 4)) /* Or else the window is the rare visit's own. */
        stall_plan_add_step(plan, one_in(terrain, 3) ? plan_point_after_site(busy, point) : point,
                            (PlanStep){.thread = ANY_THREAD, .cue = 0});
    return true;
}

bool ambush_plan(StallPlan *plan, const Terrain *terrain)
{
    g_autoptr(GPtrArray) keys = terrain->take ? find_keys(terrain) : NULL;

    for (int i = 0; keys && i < VICTIM_TRIES; i++) {
        g_autoptr(GPtrArray) waiters = g_ptr_array_new();
        Ambush ambush = {choose_victim(terrain, keys), .waiters = waiters};
        if (!ambush.victim)
            return false;
        if (i < VICTIM_TRIES / 2 &&
            random_unit(terrain->random) >= window_odds(terrain, ambush.victim))
            continue;

        count_up(terrain->victims, keys->pdata[ambush.victim - first_event(terrain)]);
        count_up(terrain->victims,
                 GSIZE_TO_POINTER(steered_run_point(terrain->take, ambush.victim).place));
        find_waiters(terrain, &ambush);
        if (lay_for_crowd(plan, terrain, ambush.victim) ||
            ((waiters->len == 0 || one_in(terrain, 6)) &&
             lay_for_busy_code(plan, terrain, ambush.victim)))
            return true;
        if (waiters->len > 0) {
            lay(plan, terrain, &ambush);
            return true;
        }
    }
    return false;
}
