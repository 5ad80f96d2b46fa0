#include "controller/stalls/starts.h"

#include <string.h>

#include "controller/stalls/strategy.h"
#include "workers/stalls/snapshot_protocol.h"

enum {
    WORTH_SKIPPING = 5 * 1000 * 1000, /* Instructions. */
    USES_IF_GIVEN = 8,                /* Of a seed that the test's command is given. */
    EARLY_ONE_IN = 8,                 /* So that start-up is searched too. */
    MOST_WATCHED = 1000,
};

/* How far through its concurrent part a run starts, for each seed in turn. */
static const double late_shares[] = {0.75, 0.5, 0.875};

bool starts_job_is_given_seed(const Job *job)
{
    for (char **word = job->command; word && *word; word++)
        if (strstr(*word, "{seed") || strstr(*word, "FARM_SEED"))
            return true;
    return false;
}

static StartKind choose_kind(const Starts *starts, const Profile *profile, uint16_t scope,
                             Random *random)
{
    StartKind kind = scope == SITE_AIMED ? START_AIMED : START_ADDED;

    if (random_below(random, EARLY_ONE_IN) == 0)
        return START_CONCURRENT;
    if (!scope)
        return strategy_count(profile, 0) > LARGE_PROFILE ? START_LATE : START_CONCURRENT;
    return starts->earliest[kind] ? kind : START_CONCURRENT;
}

/* Positions differ a little between seeds, so a margin is left. */
static uint64_t position_of(const Starts *starts, StartKind kind)
{
    uint64_t concurrent = starts->earliest[START_CONCURRENT];
    double share = late_shares[starts->seeds % G_N_ELEMENTS(late_shares)];

    if (kind != START_LATE)
        return starts->earliest[kind] - starts->earliest[kind] / 64;
    return concurrent + (uint64_t)(share * (double)(MAX(starts->length, concurrent) - concurrent));
}

uint64_t starts_choose(Starts *starts, const Profile *profile, uint16_t scope, Random *random,
                       RunSpec *spec)
{
    StartKind kind = choose_kind(starts, profile, scope, random);

    if (position_of(starts, kind) < WORTH_SKIPPING)
        return 0;
    if (starts->uses_left == 0) {
        starts->seeds += starts->seed != 0;
        starts->seed = spec->seed;
        starts->uses_left = starts_job_is_given_seed(spec->job) ? USES_IF_GIVEN : SNAPSHOT_USES;
        memset(starts->chosen, 0, sizeof starts->chosen);
    }
    starts->uses_left--;
    spec->seed = starts->seed;
    /* A new start needs a new snapshot, so it moves only if it has proved too late. */
    if (!starts->chosen[kind] ||
        (kind != START_LATE && starts->chosen[kind] > starts->earliest[kind]))
        starts->chosen[kind] = position_of(starts, kind);
    return starts->chosen[kind];
}

double starts_skipped(const Starts *starts, uint64_t start, uint16_t scope)
{
    uint64_t concurrent = starts->earliest[START_CONCURRENT];

    if (scope || start <= concurrent || start >= starts->length)
        return 0;
    return (double)(start - concurrent) / (double)(starts->length - concurrent);
}

static bool can_race(const ProfileSite *site)
{
    return (site->flags & SITE_SHARED) && !(site->flags & (SITE_RUNTIME | SITE_WRAPPER));
}

/* Each point costs its block's translation, so they are kept few. */
void starts_watch(const Starts *starts, const Profile *profile, StallPlan *plan)
{
    if (starts->length < WORTH_SKIPPING || plan->header.start > starts->earliest[START_CONCURRENT])
        return;
    g_autoptr(GArray) places = records_new(Place);
    each_record (ProfileSite, site, profile->sites)
        if ((site->flags & (SITE_AIMED | SITE_ADDED)) && can_race(site) &&
            site->count <= 4 * RARE_COUNT && places->len < MOST_WATCHED)
            g_array_append_val(places, site->place);
    stall_plan_watch(plan, (const Place *)(void *)places->data, places->len);
}

static void lower(uint64_t *least, uint64_t value)
{
    if (value && (!*least || value < *least))
        *least = value;
}

/* The last checkpoint before RUN's first event at a site with FLAG that can race; 0 if there is no
 * such event. */
static uint64_t before_first_use(const Profile *profile, const SteeredRun *run, uint16_t flag)
{
    each_record (StallEvent, event, run->trace->events) {
        const ProfileSite *site = profile_site(profile, steered_run_point(run, event).place);
        if (!site || !(site->flags & flag) || !can_race(site))
            continue;
        uint64_t position = 1;
        each_record (RunCheckpoint, checkpoint, run->trace->checkpoints)
            if (checkpoint->tick < event->arrived)
                position = checkpoint->instructions;
        return position;
    }
    return 0;
}

void starts_observe(Starts *starts, const Profile *profile, const SteeredRun *run)
{
    const TraceSummary *summary = &run->trace->summary;

    lower(&starts->length, summary->instructions);
    lower(&starts->duration, (uint64_t)summary->clock);
    lower(&starts->earliest[START_CONCURRENT], summary->concurrent_at);
    if (run->plan->header.start > summary->concurrent_at)
        return; /* It may have missed the first uses. */
    lower(&starts->earliest[START_AIMED], before_first_use(profile, run, SITE_AIMED));
    lower(&starts->earliest[START_ADDED], before_first_use(profile, run, SITE_ADDED));
}
