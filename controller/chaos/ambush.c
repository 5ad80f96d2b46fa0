#include "controller/chaos/ambush.h"

#include <math.h>

#include "base/list.h"

enum {
    MOST_WAITERS = 96,
    LOOK_BACK = 3,
};

static const ProfileSite *site_of(const Terrain *terrain, const StallEvent *event)
{
    PlanPoint point = take_point(terrain->take, event);
    const ProfileSite *site = profile_site(terrain->profile, point.place);
    return site && !event->followed && !point.after && site->count <= 4 * RARE_COUNT ? site : NULL;
}

static gpointer key_of(const ProfileSite *site, const StallEvent *event)
{
    return GSIZE_TO_POINTER(random_mix(site->place) + event->visit);
}

/* A site's visits divide its chance between them, and one that has had its turn waits for the rest.
 */
static const StallEvent *choose_victim(const Terrain *terrain)
{
    const StallEvent *victim = NULL;
    double total = 0;

    each_record (StallEvent, event, terrain->take->trace->events) {
        const ProfileSite *site = site_of(terrain, event);
        if (!site)
            continue;
        double turns =
            1 + GPOINTER_TO_UINT(g_hash_table_lookup(terrain->victims, key_of(site, event)));
        double weight =
            site->weight / sqrt(site->count) / (1 + event->visit) / (turns * turns * turns);
        if (terrain->aimed && !(site->flags & SITE_AIMED))
            weight /= 100;
        total += weight;
        if (random_unit(terrain->random) * total < weight)
            victim = event;
    }
    return victim;
}

static GPtrArray *find_peers(const Terrain *terrain, const StallEvent *victim)
{
    const StallEvent *first = (const StallEvent *)terrain->take->trace->events->data;
    GPtrArray *peers = g_ptr_array_new();
    uint64_t left = 2 + random_below(terrain->random, LOOK_BACK);

    for (ptrdiff_t i = victim - first; i >= 0 && left > 0; i--) {
        const ProfileSite *site =
            first[i].thread == victim->thread ? site_of(terrain, &first[i]) : NULL;
        if (site) {
            profile_peers(terrain->profile, site, NULL, peers);
            left--;
        }
    }
    return peers;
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
    stall_plan_add_step(plan, point, (PlanStep){0, event->thread, event->visit, NO_STEP, 0});
}

bool ambush_plan(StallPlan *plan, const Terrain *terrain)
{
    const StallEvent *victim = terrain->take ? choose_victim(terrain) : NULL;
    if (!victim)
        return false;

    const ProfileSite *site = site_of(terrain, victim);
    gpointer key = key_of(site, victim);
    guint turns = GPOINTER_TO_UINT(g_hash_table_lookup(terrain->victims, key));
    g_hash_table_insert(terrain->victims, key, GUINT_TO_POINTER(turns + 1));

    g_autoptr(GPtrArray) peers = find_peers(terrain, victim);
    g_autoptr(GPtrArray) waiters = g_ptr_array_new();
    each_record (StallEvent, event, terrain->take->trace->events)
        if (event->thread != victim->thread && waiters->len < MOST_WAITERS &&
            g_ptr_array_find(peers, site_of(terrain, event), NULL))
            g_ptr_array_add(waiters, event);

    /* Often only one thread must get in, or must itself be stopped halfway. */
    uint32_t intruder = random_below(terrain->random, 2) ? choose_intruder(terrain, waiters) : 0;
    g_autoptr(GPtrArray) ahead = g_ptr_array_new();
    each_in (StallEvent, event, waiters)
        if (!intruder || event->thread == intruder)
            g_ptr_array_add(ahead, event);
    if (ahead->len > 1 && random_below(terrain->random, turns ? 2 : 4) == 0)
        g_ptr_array_set_size(ahead, 1 + (int)random_below(terrain->random, ahead->len - 1));

    each_in (StallEvent, event, ahead)
        add_step(plan, take_point(terrain->take, event), event);
    PlanPoint point = {.place = site->place};
    bool after = (site->flags & SITE_WRITES) && random_below(terrain->random, turns ? 2 : 5) == 0;
    add_step(plan, after ? strategy_just_after(site, point) : point, victim);
    each_in (StallEvent, event, waiters)
        if (!g_ptr_array_find(ahead, event, NULL))
            add_step(plan, take_point(terrain->take, event), event);
    return true;
}
