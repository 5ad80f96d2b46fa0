#include "tests/support/bisect_world.h"

#include <math.h>

#include "controller/model/bisect/later_check.h"
#include "jobs/project/build_spec.h"

/* A main line, with side branches that fork from any earlier point of it. */
static void make_graph(const SimulatedHistory *history, BisectGraph *graph, int *edges,
                       Random *random)
{
    int last = history->older + history->commits;
    for (int i = 1, main_line = 0; i < graph->count; i++) {
        int *parents = edges + 2 * (size_t)i;
        BisectPoint *point = &graph->points[i];
        *point = (BisectPoint){.parents = parents, .parent_count = 1};
        parents[0] = i - 1;
        bool on_side = main_line != i - 1;
        if (on_side && (i == last || random_unit(random) < 0.3)) {
            parents[0] = main_line;
            parents[point->parent_count++] = i - 1;
        } else if (on_side) {
            continue;
        } else if (i > history->older && i < last && random_unit(random) < history->merges) {
            for (uint64_t back = random_below(random, 20); back && parents[0] > 0; back--)
                parents[0] = graph->points[parents[0]].parents[0];
            continue;
        }
        main_line = i;
    }
}

/* The true rate of each point; negative if it is broken. */
static double *make_rates(const SimulatedHistory *history, const BisectGraph *graph, int change,
                          Random *random)
{
    g_autofree bool *after = bisect_graph_descendants(graph, change);
    double *rates = g_new(double, graph->count);
    for (int i = 0; i < graph->count; i++) {
        rates[i] = after[i] != history->fix ? history->rate : history->base_rate;
        if (history->uneven)
            rates[i] /= pow(history->uneven, random_unit(random));
        if (random_unit(random) < history->broken && i != graph->failing_end)
            rates[i] = -1;
    }
    return rates;
}

/* Undoes CHANGE for a while, in a history without merges. Returns the point that makes it again. */
static int undo_for_a_while(const SimulatedHistory *history, BisectGraph *graph, int change,
                            double *rates, Random *random)
{
    int room = bisect_graph_newer_end(graph) - change - 1;
    if (room < 1)
        return change;
    int undoing = change + 1 + (int)random_below(random, room);
    int length = 1 + (int)random_below(random, history->undone);
    int again = MIN(undoing + length, change + 1 + room);
    for (int i = undoing; i < again; i++)
        rates[i] = history->fix ? history->rate : history->base_rate;
    graph->points[undoing].hint = history->hinted ? HINT_STRONG : HINT_NONE;
    return again;
}

static void take_step(BisectGraph *graph, const BisectStep *step, double rate, Random *random,
                      SimulationResult *result)
{
    BisectPoint *point = &graph->points[step->point];
    result->builds[step->phase] += point->cost > 0;
    result->steps++;
    bool apart = step->phase == PHASE_LATER && step->point != bisect_graph_older_end(graph);
    *(apart ? &graph->later_budget.spent : &graph->later_budget.search) += point->cost;
    point->cost = 0;
    point->untestable = rate < 0;
    for (int64_t run = 0, hits = 0; rate >= 0 && run < step->runs; run++) {
        bool hit = random_unit(random) < rate;
        *(apart ? &point->later_hits : &point->hits) += hit;
        *(apart ? &point->later_passes : &point->passes) += !hit;
        *(apart ? &graph->later_budget.spent : &graph->later_budget.search) += graph->run_cost;
        result->runs[step->phase]++;
        if (hit && ++hits == step->enough_hits)
            break;
    }
}

SimulationResult bisect_world_simulate(const SimulatedHistory *history, uint64_t seed)
{
    Random random = {random_mix(seed)};
    int new_end = history->older + history->commits;
    int count = new_end + 1 + history->fix;
    g_autofree BisectPoint *points = g_new0(BisectPoint, count);
    g_autofree int *edges = g_new(int, 2 * (size_t)count);
    BisectGraph graph = {.points = points,
                         .count = count,
                         .fix = history->fix,
                         .failing_end = history->fix ? history->older : new_end,
                         .passing_end = history->fix           ? new_end
                                        : history->no_good_end ? -1
                                                               : history->older,
                         .run_cost = 1,
                         .min_runs = 1,
                         .max_runs_to_reproduce = 100000,
                         .confidence = BISECT_DEFAULTS.confidence,
                         .later_budget = {.enabled = true, .cheap = history->cheap}};
    make_graph(history, &graph, edges, &random);
    bisect_graph_set_priors(&graph);
    for (int i = 0; i < count; i++)
        points[i].cost = history->prebuilt && i % history->prebuilt == 0 ? 0 : history->build_cost;
    points[count - 1].untestable = history->fix;

    int change = 1 + (int)random_below(&random, history->older ?: history->commits);
    g_autofree double *rates = make_rates(history, &graph, change, &random);
    if (history->undone)
        change = undo_for_a_while(history, &graph, change, rates, &random);
    SimulationResult result = {0};
    while (!result.verdict) {
        graph.confirm_budget = history->build_cost - result.runs[PHASE_CONFIRM];
        g_autoptr(Belief) belief = belief_new(&graph);
        BisectStep step = method_next(&graph, belief);
        result.verdict = step.verdict;
        result.right = belief->best == change;
        result.confidence = belief->probability[belief->best];
        result.true_change_probability = belief->probability[change];
        if (step.undone)
            later_check_move_older_end(&graph, belief->best, step.point);
        else if (!step.verdict)
            take_step(&graph, &step, rates[step.point], &random, &result);
    }
    return result;
}
