#include "controller/investigate/bisect/answer.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

enum {
    MOST_CANDIDATES = 100
};

/* The candidates are the fewest points that together are this likely. */
static const double coverage = 0.99;

static const char *const verdict_names[] = {[BISECT_UNDECIDED] = "unfinished",
                                            [BISECT_FOUND] = "found",
                                            [BISECT_AMBIGUOUS] = "ambiguous",
                                            [BISECT_ALWAYS] = "not-in-history",
                                            [BISECT_NOT_REPRODUCED] = "not-reproduced"};

char *answer_revert_name(const char *sha)
{
    return g_strconcat("revert ", sha, NULL);
}

PointCounts answer_sum(const GArray *counts, const char *point, const char *series)
{
    PointCounts sum = {0};
    for (unsigned i = 0; i < counts->len; i++) {
        const PointCounts *row = &g_array_index(counts, PointCounts, i);
        if (!g_str_equal(row->point, point) || !g_str_equal(row->series, series))
            continue;
        sum.hits += row->hits;
        sum.passes += row->passes;
        sum.problem = row->problem ?: sum.problem;
    }
    return sum;
}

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

/* Rounded down, since nothing is ever certain. */
static double percent(double probability)
{
    return MIN(floor(probability * 1000), 999) / 10;
}

char *answer_progress(const BisectGraph *graph, const Belief *belief, const BisectStep *step)
{
    if (step->phase == PHASE_ENDS)
        return g_strdup(step->point == graph->failing_end ? "checking that it fails"
                                                          : "checking that it does not fail");
    double best = percent(belief->probability[belief->best]);
    if (step->phase == PHASE_CONFIRM)
        return g_strdup_printf("confirming the answer, now at %g%%", best);
    /* As many equally likely commits would leave as much to find out. */
    int64_t left = MAX(lround(exp2(belief_entropy(belief, graph->count))), 2);
    return g_strdup_printf("about %s candidates and %s to go, the likeliest at %g%%",
                           units_count(left).text,
                           units_time((Micros)ceil(MIN(step->cost_left, 1e9)) * SECOND).text, best);
}

typedef struct {
    CommitRange *commit_range;
    const BisectGraph *graph;
    const Belief *belief;
    const GArray *counts;
    const char *series;
} Facts;

static json_t *hits_of(json_int_t hits, json_int_t passes)
{
    return json_pack("{sI sI}", "hits", hits, "runs", hits + passes);
}

static json_t *describe_point(const Facts *facts, int index)
{
    const Point *point = &facts->graph->points[index];
    const Track *track = commit_range_track(facts->commit_range, index);
    const char *sha = commit_range_sha(facts->commit_range, index);
    g_autoptr(Commit) commit = repo_resolve(track->repo, sha, NULL);
    json_t *described = hits_of(point->hits, point->passes);
    json_object_update_new(
        described,
        json_pack("{ss so so so sf so}", "commit", sha, "repository", json_text(track->name),
                  "subject", json_text(commit ? commit->subject : ""), "author",
                  json_text(commit ? commit->author : ""), "probability",
                  facts->belief->probability[index], "problem",
                  json_text(answer_sum(facts->counts, sha, facts->series).problem)));
    return described;
}

/* The candidates and the tested points, each in the order of history. */
static void add_points(const Facts *facts, json_t *report)
{
    const BisectGraph *graph = facts->graph;
    g_autoptr(GArray) likeliest = candidates_of(graph, facts->belief);
    g_autofree bool *listed = g_new0(bool, graph->count);
    for (unsigned i = 0; i < MIN(likeliest->len, MOST_CANDIDATES); i++)
        listed[g_array_index(likeliest, int, i)] = true;

    json_t *candidates = json_array();
    json_t *tested = json_array();
    for (int i = 0; i < graph->count && commit_range_sha(facts->commit_range, i); i++) {
        if (listed[i])
            json_array_append_new(candidates, describe_point(facts, i));
        if (point_runs(&graph->points[i]) || graph->points[i].untestable)
            json_array_append_new(tested, describe_point(facts, i));
    }
    json_object_update_new(report, json_pack("{so so si}", "candidates", candidates, "tested",
                                             tested, "remaining", (int)likeliest->len));
}

static json_t *spent_on(const GArray *counts, Phase first, Phase last)
{
    json_int_t runs = 0, builds = 0;
    Micros time = 0;
    for (unsigned i = 0; i < counts->len; i++) {
        const PointCounts *row = &g_array_index(counts, PointCounts, i);
        if (row->phase >= first && row->phase <= last) {
            runs += row->hits + row->passes + row->others;
            builds += row->builds;
            time += row->time;
        }
    }
    return json_pack("{sI sI sf}", "runs", runs, "builds", builds, "seconds",
                     (double)time / SECOND);
}

/* The runs on commits that contain the change, and on those that do not. */
static void add_sides(const Facts *facts, json_t *report)
{
    const BisectGraph *graph = facts->graph;
    g_autofree bool *with = bisect_graph_descendants(graph, facts->belief->best);
    int64_t hits[2] = {0}, passes[2] = {0};
    for (int i = 0; i < graph->count; i++) {
        hits[with[i]] += graph->points[i].hits;
        passes[with[i]] += graph->points[i].passes;
    }
    json_object_set_new(report, "with", hits_of(hits[1], passes[1]));
    json_object_set_new(report, "without", hits_of(hits[0], passes[0]));
}

static const char *judge_revert(const Facts *facts, const PointCounts *sum)
{
    const Belief *belief = facts->belief;
    double base = MAX(belief->base_rate, belief->rate / 1000);
    /* A few hits in a row pass for a rate near 1, which one pass must not be held to. */
    double rate = MIN(belief->rate, (1 + base) / 2);
    double log_odds_failing =
        sum->hits * log(rate / base) + sum->passes * (log1p(-rate) - log1p(-base));
    if (fabs(log_odds_failing) < log(20))
        return sum->problem ? "impossible" : sum->hits + sum->passes ? "unclear" : "not-tried";
    return (log_odds_failing > 0) == facts->graph->fix ? "confirms" : "does-not-confirm";
}

static json_t *describe_revert(const Facts *facts)
{
    g_autofree char *name =
        answer_revert_name(commit_range_sha(facts->commit_range, facts->belief->best));
    PointCounts sum = answer_sum(facts->counts, name, facts->series);
    json_t *revert = spent_on(facts->counts, PHASE_REVERT, PHASE_REVERT);
    json_object_update_new(revert, hits_of(sum.hits, sum.passes));
    json_object_set_new(revert, "result", json_string(judge_revert(facts, &sum)));
    json_object_set_new(revert, "problem", json_text(sum.problem));
    return revert;
}

static json_t *refs_of(const Facts *facts, RefKind kind)
{
    int best = facts->belief->best;
    g_auto(GStrv) names =
        repo_refs_containing(commit_range_track(facts->commit_range, best)->repo,
                             commit_range_sha(facts->commit_range, best), kind, NULL);
    return names ? json_texts((const char *const *)names) : json_array();
}

static char *add_culprit(const Facts *facts, json_t *report)
{
    int best = facts->belief->best;
    g_autoptr(json_t) culprit = describe_point(facts, best);
    json_object_update_new(
        report,
        json_pack("{sO sO sO sO so so so so}", "culprit", json_object_get(culprit, "commit"),
                  "repository", json_object_get(culprit, "repository"), "subject",
                  json_object_get(culprit, "subject"), "author", json_object_get(culprit, "author"),
                  "parent", describe_point(facts, facts->graph->points[best].parents[0]), "revert",
                  describe_revert(facts), "branches", refs_of(facts, REFS_BRANCHES), "tags",
                  refs_of(facts, REFS_TAGS)));
    add_sides(facts, report);

    const char *what = facts->graph->fix ? "fixed" : "brought in";
    if (json_get_int(json_object_get(report, facts->graph->fix ? "with" : "without"), "hits"))
        what = facts->graph->fix ? "made rarer" : "made more frequent";
    return g_strdup_printf("%s by %.12s (%s), by %s, %g%% sure", what,
                           json_get_text(culprit, "commit"), json_get_text(culprit, "subject"),
                           json_get_text(culprit, "author"),
                           percent(facts->belief->probability[best]));
}

static char *explain_unreproduced(const Facts *facts)
{
    const char *sha = commit_range_sha(facts->commit_range, facts->graph->failing_end);
    PointCounts sum = answer_sum(facts->counts, sha, facts->series);
    if (sum.problem)
        return g_strdup_printf("not bisected, because %.12s cannot be tested: %s", sha,
                               sum.problem);
    return g_strdup_printf("not bisected, because it did not fail in %s runs of %.12s",
                           units_count(sum.passes).text, sha);
}

static char *explain_no_culprit(const Facts *facts, const BisectStep *step, int remaining)
{
    const BisectGraph *graph = facts->graph;
    if (step->verdict == BISECT_NOT_REPRODUCED)
        return explain_unreproduced(facts);
    if (step->verdict == BISECT_ALWAYS && graph->fix)
        return g_strdup_printf("not fixed: %.12s still fails",
                               commit_range_sha(facts->commit_range, graph->passing_end));
    if (step->verdict == BISECT_ALWAYS)
        return g_strdup_printf("already there in %.12s, the oldest commit that there is to test",
                               commit_range_sha(facts->commit_range, facts->belief->best));
    if (step->verdict == BISECT_AMBIGUOUS)
        return g_strdup_printf("%s by one of %s commits, which the commits that can be tested do "
                               "not tell apart",
                               graph->fix ? "fixed" : "brought in", units_count(remaining).text);
    g_autofree char *progress = answer_progress(graph, facts->belief, step);
    return g_strconcat("still being bisected: ", progress, NULL);
}

json_t *answer_report(CommitRange *commit_range, const Belief *belief, const BisectStep *step,
                      const GArray *counts, const char *series)
{
    const BisectGraph *graph = commit_range_graph(commit_range);
    Facts facts = {commit_range, graph, belief, counts, series};
    bool named = step->verdict != BISECT_ALWAYS && step->verdict != BISECT_NOT_REPRODUCED;
    json_t *report = spent_on(counts, PHASE_SEARCH, PHASE_CONFIRM);
    json_object_update_new(
        report,
        json_pack("{sn sf ss sb sb so ss ss? sf}", "culprit", "confidence",
                  named ? belief->probability[belief->best] : 0, "verdict",
                  verdict_names[step->verdict], "finished", step->verdict != BISECT_UNDECIDED,
                  "fix", graph->fix, "ends", spent_on(counts, PHASE_ENDS, PHASE_ENDS), "bad",
                  commit_range_sha(commit_range, graph->failing_end), "good",
                  graph->passing_end < 0 ? NULL
                                         : commit_range_sha(commit_range, graph->passing_end),
                  "seconds_left", MIN(step->cost_left, 1e9)));
    add_points(&facts, report);
    if (!named)
        json_object_update_new(report, json_pack("{s[] si}", "candidates", "remaining", 0));

    g_autofree char *summary =
        step->verdict == BISECT_FOUND
            ? add_culprit(&facts, report)
            : explain_no_culprit(&facts, step, (int)json_get_int(report, "remaining"));
    json_object_set_new(report, "summary", json_text(summary));
    return report;
}
