#include "tests/support/bisect_world.h"

#include <math.h>

#include "jobs/project/build_spec.h"

/* A main line, with side branches that fork from any earlier point of it. */
static void lay_graph(const World *world, BisectGraph *graph, int *edges, Random *random)
{
    int last = world->older + world->commits;
    for (int i = 1, main_line = 0; i < graph->count; i++) {
        int *parents = edges + 2 * (size_t)i;
        Point *point = &graph->points[i];
        *point = (Point){.parents = parents, .parent_count = 1};
        parents[0] = i - 1;
        bool on_side = main_line != i - 1;
        if (on_side && (i == last || random_unit(random) < 0.3)) {
            parents[0] = main_line;
            parents[point->parent_count++] = i - 1;
        } else if (on_side) {
            continue;
        } else if (i > world->older && i < last && random_unit(random) < world->merges) {
            for (uint64_t back = random_below(random, 20); back && parents[0] > 0; back--)
                parents[0] = graph->points[parents[0]].parents[0];
            continue;
        }
        main_line = i;
    }
}

/* The true rate of each point; negative if it is broken. */
static double *lay_rates(const World *world, const BisectGraph *graph, int change, Random *random)
{
    g_autofree bool *after = bisect_graph_descendants(graph, change);
    double *rates = g_new(double, graph->count);
    for (int i = 0; i < graph->count; i++) {
        rates[i] = after[i] != world->fix ? world->rate : world->base_rate;
        if (world->uneven)
            rates[i] /= pow(world->uneven, random_unit(random));
        if (random_unit(random) < world->broken && i != graph->failing_end)
            rates[i] = -1;
    }
    return rates;
}

static void take_step(BisectGraph *graph, const BisectStep *step, double rate, Random *random,
                      Trial *trial)
{
    Point *point = &graph->points[step->point];
    trial->builds[step->phase] += point->cost > 0;
    trial->steps++;
    point->cost = 0;
    point->untestable = rate < 0;
    for (int64_t run = 0, hits = 0; rate >= 0 && run < step->runs; run++) {
        bool hit = random_unit(random) < rate;
        point->hits += hit;
        point->passes += !hit;
        trial->runs[step->phase]++;
        if (hit && ++hits == step->enough_hits)
            break;
    }
}

Trial world_trial(const World *world, uint64_t seed)
{
    Random random = {random_mix(seed)};
    int new_end = world->older + world->commits;
    int count = new_end + 1 + world->fix;
    g_autofree Point *points = g_new0(Point, count);
    g_autofree int *edges = g_new(int, 2 * (size_t)count);
    BisectGraph graph = {.points = points,
                         .count = count,
                         .fix = world->fix,
                         .failing_end = world->fix ? world->older : new_end,
                         .passing_end = world->fix           ? new_end
                                        : world->no_good_end ? -1
                                                             : world->older,
                         .run_cost = 1,
                         .least_runs = 1,
                         .patience = 100000,
                         .confidence = BISECT_DEFAULTS.confidence};
    lay_graph(world, &graph, edges, &random);
    bisect_graph_set_priors(&graph);
    for (int i = 0; i < count; i++)
        points[i].cost = world->prebuilt && i % world->prebuilt == 0 ? 0 : world->build_cost;
    points[count - 1].untestable = world->fix;

    int change = 1 + (int)random_below(&random, world->older ?: world->commits);
    g_autofree double *rates = lay_rates(world, &graph, change, &random);
    Trial trial = {0};
    while (!trial.verdict) {
        graph.spare = world->build_cost - trial.runs[PHASE_CONFIRM];
        g_autoptr(Belief) belief = belief_new(&graph);
        BisectStep step = method_next(&graph, belief);
        trial.verdict = step.verdict;
        trial.right = belief->best == change;
        trial.confidence = belief->probability[belief->best];
        trial.on_truth = belief->probability[change];
        if (!step.verdict)
            take_step(&graph, &step, rates[step.point], &random, &trial);
    }
    return trial;
}
