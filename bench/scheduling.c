/* Drives the real scheduler and round-robin over the same simulated farms, and compares the CPU
 * time that each needs to find as many distinct bugs.
 *
 * A farm has 500 tests, 5 configs and 4 architectures. Run times are log-uniform from 0.1 to 100 s.
 * Each of 4 commits brings 200 bugs, which stay, with a chance for each run that is log-uniform
 * from 1 in 10,000 to 1 in 3. Clustered bugs favour a few tests and configs, by Zipf's law, and
 * show in one test under one config or all of them; even ones fall on one cell each, anywhere.
 * Round-robin gets 20 runs of every cell for each commit. */
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "controller/model/scheduler.h"

enum {
    TESTS = 500,
    CONFIGS = 5,
    ARCHS = 4,
    CELLS = TESTS * CONFIGS * ARCHS,
    COMMITS = 4,
    BUGS_PER_COMMIT = 200,
    BUGS = COMMITS * BUGS_PER_COMMIT,
    ROUNDS = 20,
    FARMS = 2,
};

typedef struct {
    int commit;
    double chance;
    bool found;
} Bug;

typedef struct {
    Micros cost;
    GSList *bugs;
    ScheduledCell *scheduled;
} Spot;

typedef struct {
    Spot spots[CELLS];
    Bug bugs[BUGS];
    Micros round_time;
    Random random;
    int found;
} World;

static double log_uniform(Random *random, double least, double most)
{
    return least * pow(most / least, random_unit(random));
}

static int zipf(Random *random, int count)
{
    return (int)log_uniform(random, 1, count + 1) - 1;
}

static void plant(World *world, Bug *bug, bool clustered)
{
    Random *random = &world->random;
    int test = zipf(random, TESTS);
    int config = random_below(random, 3) ? zipf(random, CONFIGS) : -1;
    int only = (int)random_below(random, CELLS);

    for (int i = 0; i < CELLS; i++) {
        bool in_cluster =
            i / (CONFIGS * ARCHS) == test && (config < 0 || i / ARCHS % CONFIGS == config);
        if (clustered ? in_cluster : i == only)
            world->spots[i].bugs = g_slist_append(world->spots[i].bugs, bug);
    }
}

static World *world_new(uint64_t seed, bool clustered)
{
    World *world = g_new0(World, 1);
    world->random.state = seed;
    for (int test = 0, i = 0; test < TESTS; test++) {
        Micros cost = (Micros)(log_uniform(&world->random, 0.1, 100) * SECOND);
        for (; i < (test + 1) * CONFIGS * ARCHS; i++)
            world->round_time += world->spots[i].cost = cost;
    }
    for (int i = 0; i < BUGS; i++) {
        world->bugs[i] =
            (Bug){i / BUGS_PER_COMMIT, log_uniform(&world->random, 1e-4, 1.0 / 3), false};
        plant(world, &world->bugs[i], clustered);
    }
    return world;
}

static void world_free(World *world)
{
    for (int i = 0; i < CELLS; i++)
        g_slist_free(world->spots[i].bugs);
    g_free(world);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

/* A run shows one bug at most, so a common one can hide a rare one. */
static Outcome run(World *world, const Spot *spot, int commit)
{
    for (const GSList *link = spot->bugs; link; link = link->next) {
        Bug *bug = link->data;
        if (bug->commit <= commit && random_unit(&world->random) < bug->chance) {
            world->found += !bug->found;
            bug->found = true;
            return OUTCOME_CRASH;
        }
    }
    return OUTCOME_PASS;
}

static int round_robin(uint64_t seed, bool clustered)
{
    g_autoptr(World) world = world_new(seed, clustered);
    for (int commit = 0; commit < COMMITS; commit++)
        for (int i = 0; i < ROUNDS * CELLS; i++)
            run(world, &world->spots[i % CELLS], commit);
    return world->found;
}

/* The bugs found with SHARE of round-robin's time on each commit. */
static int scheduled(uint64_t seed, bool clustered, double share)
{
    static const char configs[CONFIGS];
    g_autoptr(World) world = world_new(seed, clustered);
    g_autoptr(Scheduler) scheduler = scheduler_new();
    TurnRequest request = {.lanes = ~0U, .memory = INT64_MAX};

    for (int i = 0; i < CELLS; i++)
        world->spots[i].scheduled =
            scheduler_add(scheduler, &(CellStats){.test = &world->spots[i - i % (CONFIGS * ARCHS)],
                                                  .config = &configs[i / ARCHS % CONFIGS],
                                                  .lane = i % ARCHS,
                                                  .weight = 1,
                                                  .data = &world->spots[i]});
    for (int commit = 0; commit < COMMITS; commit++) {
        for (int i = 0; i < CELLS; i++)
            scheduler_renew(scheduler, world->spots[i].scheduled);
        for (double left = share * ROUNDS * (double)world->round_time; left > 0;) {
            ScheduledCell *scheduled = scheduler_next(scheduler, &request);
            const Spot *spot = scheduled_cell_spec(scheduled)->data;
            int before = world->found;
            RunResult result = {.outcome = run(world, spot, commit), .wall = spot->cost};
            scheduler_report(scheduler, scheduled, &result, world->found > before);
            request.last = scheduled;
            left -= (double)spot->cost;
        }
    }
    return world->found;
}

static void compare(bool clustered)
{
    int baseline = 0;
    for (int seed = 1; seed <= FARMS; seed++)
        baseline += round_robin(seed, clustered);
    printf("%s bugs: round-robin finds %d of %d\n", clustered ? "clustered" : "even", baseline,
           FARMS * BUGS);

    for (int halvings = 1; halvings >= 0; halvings--) {
        double share = 1.0 / (1 << halvings);
        int found = 0;
        for (int seed = 1; seed <= FARMS; seed++)
            found += scheduled(seed, clustered, share);
        printf("  the scheduler, in %.2fx the CPU time: %d, or %.2fx\n", share, found,
               (double)found / baseline);
        fflush(stdout);
        if (found >= baseline)
            break;
    }
}

int main(void)
{
    compare(true);
    compare(false);
    return 0;
}
