#include "controller/model/bisect/report.h"

static const char *verdict_name(BisectVerdict verdict)
{
    static const char *const names[BISECT_VERDICT_COUNT] = {
        [BISECT_UNFINISHED] = "unfinished",         [BISECT_FOUND] = "found",
        [BISECT_AMBIGUOUS] = "ambiguous",           [BISECT_NOT_IN_HISTORY] = "not-in-history",
        [BISECT_NOT_REPRODUCED] = "not-reproduced",
    };
    return names[verdict];
}

const char *revert_result_name(RevertResult result)
{
    static const char *const names[REVERT_RESULT_COUNT] = {
        [REVERT_NOT_TRIED] = "not-tried",
        [REVERT_IMPOSSIBLE] = "impossible",
        [REVERT_UNCLEAR] = "unclear",
        [REVERT_CONFIRMS] = "confirms",
        [REVERT_DOES_NOT_CONFIRM] = "does-not-confirm",
    };
    return names[result];
}

DECLARE_STRUCT_TYPE(BisectionCost, bisection_cost)
STRUCT_TYPE(BisectionCost, bisection_cost, FIELD(BisectionCost, runs), FIELD(BisectionCost, builds),
            FIELD(BisectionCost, seconds));

DECLARE_STRUCT_TYPE(BisectionHits, bisection_hits)
STRUCT_TYPE(BisectionHits, bisection_hits, FIELD(BisectionHits, hits), FIELD(BisectionHits, runs));

STRUCT_TYPE(BisectionCommit, bisection_commit,
            STRUCT_FIELD(BisectionCommit, counts, BisectionHits, bisection_hits_type, .flat = true),
            FIELD(BisectionCommit, commit), FIELD(BisectionCommit, repository),
            FIELD(BisectionCommit, subject), FIELD(BisectionCommit, author),
            FIELD(BisectionCommit, probability), FIELD(BisectionCommit, problem));

DECLARE_STRUCT_TYPE(RevertCheck, revert_check)
STRUCT_TYPE(RevertCheck, revert_check,
            STRUCT_FIELD(RevertCheck, counts, BisectionHits, bisection_hits_type, .flat = true),
            FIELD(RevertCheck, builds), FIELD(RevertCheck, seconds),
            ENUM_FIELD(RevertCheck, result, revert_result_name, REVERT_RESULT_COUNT),
            FIELD(RevertCheck, problem));

DECLARE_STRUCT_TYPE(CulpritDetails, culprit_details)
STRUCT_TYPE(CulpritDetails, culprit_details, FIELD(CulpritDetails, repository),
            FIELD(CulpritDetails, subject), FIELD(CulpritDetails, author),
            STRUCT_FIELD(CulpritDetails, parent, BisectionCommit, bisection_commit_type),
            STRUCT_FIELD(CulpritDetails, revert, RevertCheck, revert_check_type),
            FIELD(CulpritDetails, branches), FIELD(CulpritDetails, tags),
            STRUCT_FIELD(CulpritDetails, with, BisectionHits, bisection_hits_type),
            STRUCT_FIELD(CulpritDetails, without, BisectionHits, bisection_hits_type));

DECLARE_STRUCT_TYPE(LaterCheck, later_check)
STRUCT_TYPE(LaterCheck, later_check,
            STRUCT_FIELD(LaterCheck, cost, BisectionCost, bisection_cost_type, .flat = true),
            FIELD(LaterCheck, commits), FIELD(LaterCheck, checked));

STRUCT_TYPE(UndoneChange, undone_change, FIELD(UndoneChange, commit), FIELD(UndoneChange, subject),
            FIELD(UndoneChange, undone_at));

STRUCT_TYPE(
    BisectionReport, bisection_report,
    STRUCT_FIELD(BisectionReport, cost, BisectionCost, bisection_cost_type, .flat = true),
    FIELD(BisectionReport, culprit), FIELD(BisectionReport, confidence),
    ENUM_FIELD(BisectionReport, verdict, verdict_name, BISECT_VERDICT_COUNT),
    FIELD(BisectionReport, finished), FIELD(BisectionReport, fix),
    STRUCT_FIELD(BisectionReport, ends, BisectionCost, bisection_cost_type),
    FIELD(BisectionReport, bad), FIELD(BisectionReport, good), FIELD(BisectionReport, seconds_left),
    LIST_FIELD(BisectionReport, candidates, bisection_commit_type),
    LIST_FIELD(BisectionReport, tested, bisection_commit_type), FIELD(BisectionReport, remaining),
    STRUCT_FIELD(BisectionReport, details, CulpritDetails, culprit_details_type, .flat = true,
                 .omit_if_zero = true),
    STRUCT_FIELD(BisectionReport, later, LaterCheck, later_check_type, .omit_if_zero = true),
    LIST_FIELD(BisectionReport, undone, undone_change_type), FIELD(BisectionReport, summary),
    FIELD(BisectionReport, cluster, .as_id = true, .omit_if_zero = true),
    FIELD(BisectionReport, cell, .omit_if_zero = true));

STRUCT_TYPE(ClusterBisections, cluster_bisections,
            STRUCT_FIELD(ClusterBisections, bisection, BisectionReport, bisection_report_type,
                         .omit_if_zero = true),
            STRUCT_FIELD(ClusterBisections, fix, BisectionReport, bisection_report_type,
                         .omit_if_zero = true));

BisectionReport *bisection_report_from_json(const json_t *json, GError **error)
{
    BisectionReport *report = struct_from_json(&bisection_report_type, json, error);
    /* A flat struct is always read, even when JSON has none of its members. */
    if (report && !report->culprit)
        g_clear_pointer(&report->details, culprit_details_free);
    return report;
}

static int likeliest_first(const void *a, const void *b)
{
    double first = (*(BisectionCommit *const *)a)->probability;
    double second = (*(BisectionCommit *const *)b)->probability;
    return (first < second) - (first > second);
}

GPtrArray *bisection_report_likeliest(const BisectionReport *report)
{
    GPtrArray *sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, report->candidates, NULL, NULL);
    g_ptr_array_sort(sorted, likeliest_first);
    return sorted;
}
