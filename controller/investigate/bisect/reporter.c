#include "controller/investigate/bisect/reporter.h"

#include <math.h>

#include "base/list.h"
#include "base/stats.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/model/bisect/later_check.h"

enum {
    MOST_CANDIDATES = 100
};

/* The candidates are the fewest points that together are this likely. */
static const double coverage = 0.99;

static int by_probability(const void *a, const void *b, void *probability)
{
    double first = ((double *)probability)[*(const int *)a];
    double second = ((double *)probability)[*(const int *)b];
    return (first < second) - (first > second);
}

/* Likeliest first. */
static GArray *candidates_of(const BisectGraph *graph, const Belief *belief)
{
    GArray *points = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < graph->count; i++)
        if (belief->probability[i] > (1 - coverage) / graph->count)
            g_array_append_val(points, i);
    g_array_sort_with_data(points, by_probability, belief->probability);
    unsigned needed = 0;
    for (double sum = 0; sum < coverage && needed < points->len; needed++)
        sum += belief->probability[g_array_index(points, int, needed)];
    return g_array_set_size(points, needed);
}

char *reporter_progress(const BisectGraph *graph, const Belief *belief, const BisectStep *step)
{
    if (step->phase == PHASE_ENDS)
        return g_strdup(step->point == graph->failing_end ? "checking that it fails"
                                                          : "checking that it does not fail");
    double best = stats_confidence_percent(belief->probability[belief->best]);
    if (step->phase == PHASE_LATER)
        return g_strdup("checking that no later commit undid the answer");
    if (step->phase == PHASE_CONFIRM)
        return g_strdup_printf("confirming the answer, now at %g%%", best);
    /* The number of equally likely commits that would have the same entropy. */
    int64_t left = MAX(lround(exp2(belief_entropy(belief, graph->count))), 2);
    return g_strdup_printf("about %s candidates and %s to go, the likeliest at %g%%",
                           units_count(left).text,
                           units_time((Micros)ceil(MIN(step->cost_left, 1e9)) * SECOND).text, best);
}

typedef struct {
    CommitRange *range;
    const BisectGraph *graph;
    const Belief *belief;
    const GPtrArray *counts;
    const char *series;
} Reporter;

static BisectionCommit describe_point(const Reporter *reporter, int index)
{
    const RangeSource *source = commit_range_source(reporter->range, index);
    const char *sha = commit_range_sha(reporter->range, index);
    g_autoptr(Commit) commit = repo_resolve(source->repo, sha, NULL);
    PointCounts sum = point_counts_sum(reporter->counts, sha, reporter->series);
    return (BisectionCommit){.counts = {sum.hits, sum.hits + sum.passes},
                             .commit = g_strdup(sha),
                             .repository = g_strdup(source->name),
                             .subject = g_strdup(commit ? commit->subject : ""),
                             .author = g_strdup(commit ? commit->author : ""),
                             .probability = reporter->belief->probability[index],
                             .problem = g_strdup(sum.problem)};
}

static void list_point(const Reporter *reporter, int index, GPtrArray *commits)
{
    BisectionCommit *commit = struct_list_add(&bisection_commit_type, commits);
    *commit = describe_point(reporter, index);
}

static void add_tested(const Reporter *reporter, BisectionReport *report)
{
    const BisectGraph *graph = reporter->graph;
    g_autoptr(GHashTable) tested = g_hash_table_new(g_str_hash, g_str_equal);
    each_in (const PointCounts, row, reporter->counts)
        if (row->hits + row->passes && g_str_equal(row->series, reporter->series))
            g_hash_table_add(tested, row->point);
    for (int i = 0; i < graph->count && commit_range_sha(reporter->range, i); i++)
        if (g_hash_table_contains(tested, commit_range_sha(reporter->range, i)) ||
            graph->points[i].untestable)
            list_point(reporter, i, report->tested);
}

static void add_candidates(const Reporter *reporter, BisectionReport *report)
{
    const BisectGraph *graph = reporter->graph;
    g_autoptr(GArray) likeliest = candidates_of(graph, reporter->belief);
    g_autofree bool *listed = g_new0(bool, graph->count);
    for (unsigned i = 0; i < MIN(likeliest->len, MOST_CANDIDATES); i++)
        listed[g_array_index(likeliest, int, i)] = true;
    for (int i = 0; i < graph->count && commit_range_sha(reporter->range, i); i++)
        if (listed[i])
            list_point(reporter, i, report->candidates);
    report->remaining = (int)likeliest->len;
    report->confidence = reporter->belief->probability[reporter->belief->best];
}

static BisectionCost cost_of_phases(const GPtrArray *counts, BisectPhase first, BisectPhase last)
{
    BisectionCost cost = {0};
    Micros time = 0;
    each_in (const PointCounts, row, counts) {
        if (row->phase >= first && row->phase <= last) {
            cost.runs += row->hits + row->passes + row->others;
            cost.builds += row->builds;
            time += row->time;
        }
    }
    cost.seconds = (double)time / SECOND;
    return cost;
}

static void count_with_and_without(const Reporter *reporter, CulpritDetails *details)
{
    const BisectGraph *graph = reporter->graph;
    g_autofree bool *has_culprit = bisect_graph_descendants(graph, reporter->belief->best);
    for (int i = 0; i < graph->count; i++) {
        BisectionHits *side = has_culprit[i] ? &details->with : &details->without;
        side->hits += graph->points[i].hits;
        side->runs += point_runs(&graph->points[i]);
    }
}

/* Asks whether the revert's runs look like those of the failing side or of the passing side. One
 * must explain them at least 20 times better than the other. */
RevertResult reporter_judge_revert(const BisectGraph *graph, const Belief *belief,
                                   const PointCounts *sum)
{
    double base = MAX(belief->base_rate, belief->rate / 1000);
    /* A few hits in a row give an estimated rate near 1. It is capped, or else a single pass would
     * count as proof that the failure has gone. */
    double rate = MIN(belief->rate, (1 + base) / 2);
    double log_odds_failing =
        sum->hits * log(rate / base) + sum->passes * (log1p(-rate) - log1p(-base));
    if (fabs(log_odds_failing) >= log(20))
        return (log_odds_failing > 0) == graph->fix ? REVERT_CONFIRMS : REVERT_DOES_NOT_CONFIRM;
    if (sum->problem)
        return REVERT_IMPOSSIBLE;
    return sum->hits + sum->passes ? REVERT_UNCLEAR : REVERT_NOT_TRIED;
}

static RevertCheck describe_revert(const Reporter *reporter, const char *sha)
{
    g_autofree char *name = point_counts_revert_name(sha);
    PointCounts sum = point_counts_sum(reporter->counts, name, reporter->series);
    BisectionCost cost = cost_of_phases(reporter->counts, PHASE_REVERT, PHASE_REVERT);
    return (RevertCheck){.counts = {sum.hits, sum.hits + sum.passes},
                         .builds = cost.builds,
                         .seconds = cost.seconds,
                         .result = reporter_judge_revert(reporter->graph, reporter->belief, &sum),
                         .problem = g_strdup(sum.problem)};
}

static GStrv refs_containing(Repo *repo, const char *sha, RefKind kind)
{
    return repo_refs_containing(repo, sha, kind, NULL) ?: g_new0(char *, 1);
}

static void add_culprit(const Reporter *reporter, BisectionReport *report)
{
    int best = reporter->belief->best;
    Repo *repo = commit_range_source(reporter->range, best)->repo;
    g_auto(BisectionCommit) culprit = describe_point(reporter, best);
    report->culprit = g_strdup(culprit.commit);
    report->details = g_new(CulpritDetails, 1);
    *report->details = (CulpritDetails){
        .repository = g_strdup(culprit.repository),
        .subject = g_strdup(culprit.subject),
        .author = g_strdup(culprit.author),
        .parent = describe_point(reporter, reporter->graph->points[best].parents[0]),
        .revert = describe_revert(reporter, culprit.commit),
        .branches = refs_containing(repo, culprit.commit, REFS_BRANCHES),
        .tags = refs_containing(repo, culprit.commit, REFS_TAGS)};
    count_with_and_without(reporter, report->details);
}

static LaterCheck *describe_later_check(const Reporter *reporter)
{
    g_autoptr(GArray) points = later_check_points(reporter->graph, reporter->belief->best);
    LaterCheck *check = g_new(LaterCheck, 1);
    *check = (LaterCheck){cost_of_phases(reporter->counts, PHASE_LATER, PHASE_LATER),
                          (int)points->len, 0};
    for (unsigned i = 0; i < points->len; i++)
        check->checked +=
            later_check_effect_at(reporter->graph, reporter->belief,
                                  g_array_index(points, int, i)) == CHANGE_EFFECT_HOLDS;
    return check;
}

static void add_undone(const Reporter *reporter, const GArray *undoings, BisectionReport *report)
{
    for (unsigned i = 0; i < undoings->len; i++) {
        const Undoing *undoing = &g_array_index(undoings, Undoing, i);
        if (undoing->change == reporter->belief->best)
            continue;
        g_auto(BisectionCommit) change = describe_point(reporter, undoing->change);
        UndoneChange *undone = struct_list_add(&undone_change_type, report->undone);
        *undone = (UndoneChange){g_strdup(change.commit), g_strdup(change.subject),
                                 g_strdup(commit_range_sha(reporter->range, undoing->undone_at))};
    }
}

static char *explain_culprit(const BisectionReport *report)
{
    const CulpritDetails *details = report->details;
    const char *effect = report->fix ? "fixed" : "brought in";
    if (report->fix ? details->with.hits : details->without.hits)
        effect = report->fix ? "made rarer" : "made more frequent";
    return g_strdup_printf("%s by %.12s (%s), by %s, %g%% sure", effect, report->culprit,
                           details->subject, details->author,
                           stats_confidence_percent(report->confidence));
}

static char *explain_unreproduced(const Reporter *reporter)
{
    const char *sha = commit_range_sha(reporter->range, reporter->graph->failing_end);
    PointCounts sum = point_counts_sum(reporter->counts, sha, reporter->series);
    if (sum.problem)
        return g_strdup_printf("not bisected, because %.12s cannot be tested: %s", sha,
                               sum.problem);
    return g_strdup_printf("not bisected, because it did not fail in %s runs of %.12s",
                           units_count(sum.passes).text, sha);
}

static char *explain_no_culprit(const Reporter *reporter, const BisectStep *step, int remaining)
{
    const BisectGraph *graph = reporter->graph;
    if (step->verdict == BISECT_NOT_REPRODUCED)
        return explain_unreproduced(reporter);
    if (step->verdict == BISECT_NOT_IN_HISTORY && graph->fix)
        return g_strdup_printf("not fixed: %.12s still fails",
                               commit_range_sha(reporter->range, graph->passing_end));
    if (step->verdict == BISECT_NOT_IN_HISTORY)
        return g_strdup_printf("already there in %.12s, the oldest commit that there is to test",
                               commit_range_sha(reporter->range, reporter->belief->best));
    if (step->verdict == BISECT_AMBIGUOUS)
        return g_strdup_printf("%s by one of %s commits, which the commits that can be tested do "
                               "not tell apart",
                               graph->fix ? "fixed" : "brought in", units_count(remaining).text);
    g_autofree char *progress = reporter_progress(graph, reporter->belief, step);
    return g_strconcat("still being bisected: ", progress, NULL);
}

BisectionReport *reporter_build(CommitRange *range, const Belief *belief, const BisectStep *step,
                                const GPtrArray *counts, const char *series)
{
    const BisectGraph *graph = commit_range_graph(range);
    Reporter reporter = {range, graph, belief, counts, series};
    BisectionReport *report = g_new(BisectionReport, 1);
    *report = (BisectionReport){.cost = cost_of_phases(counts, PHASE_SEARCH, PHASE_CONFIRM),
                                .verdict = step->verdict,
                                .finished = step->verdict != BISECT_UNFINISHED,
                                .fix = graph->fix,
                                .ends = cost_of_phases(counts, PHASE_ENDS, PHASE_ENDS),
                                .bad = g_strdup(commit_range_sha(range, graph->failing_end)),
                                .good = graph->passing_end < 0
                                            ? NULL
                                            : g_strdup(commit_range_sha(range, graph->passing_end)),
                                .seconds_left = MIN(step->cost_left, 1e9),
                                .candidates = struct_list_new(&bisection_commit_type),
                                .undone = struct_list_new(&undone_change_type),
                                .tested = struct_list_new(&bisection_commit_type)};
    add_tested(&reporter, report);
    if (step->verdict != BISECT_NOT_IN_HISTORY && step->verdict != BISECT_NOT_REPRODUCED)
        add_candidates(&reporter, report);
    if (step->verdict == BISECT_FOUND)
        add_culprit(&reporter, report);
    if (step->verdict == BISECT_FOUND || (step->verdict == BISECT_NOT_IN_HISTORY && !graph->fix))
        report->later = describe_later_check(&reporter);
    g_autoptr(GArray) undoings = commit_range_undoings(range, counts);
    add_undone(&reporter, undoings, report);

    report->summary = report->culprit ? explain_culprit(report)
                                      : explain_no_culprit(&reporter, step, report->remaining);
    return report;
}
