#include "controller/model/bisect/counts.h"

#include "base/list.h"

static const char *phase_name(BisectPhase phase)
{
    static const char *const names[PHASE_COUNT] = {[PHASE_ENDS] = "ends",
                                                   [PHASE_SEARCH] = "search",
                                                   [PHASE_CONFIRM] = "confirm",
                                                   [PHASE_REVERT] = "revert",
                                                   [PHASE_LATER] = "later"};
    return names[phase];
}

STRUCT_TYPE(PointCounts, point_counts, FIELD(PointCounts, point), FIELD(PointCounts, series),
            ENUM_FIELD(PointCounts, phase, phase_name, PHASE_COUNT), FIELD(PointCounts, hits),
            FIELD(PointCounts, passes), FIELD(PointCounts, others), FIELD(PointCounts, builds),
            FIELD(PointCounts, time), FIELD(PointCounts, problem));

PointCounts point_counts_sum(const GPtrArray *counts, const char *point, const char *series)
{
    PointCounts sum = {0};
    each_in (const PointCounts, row, counts) {
        if (!g_str_equal(row->point, point) || !g_str_equal(row->series, series))
            continue;
        sum.hits += row->hits;
        sum.passes += row->passes;
        sum.problem = row->problem ?: sum.problem;
    }
    return sum;
}

char *point_counts_revert_name(const char *sha)
{
    return g_strconcat("revert ", sha, NULL);
}

char *point_counts_undone_name(const char *change, const char *undone_at)
{
    return g_strconcat("undone ", change, " ", undone_at, NULL);
}

GStrv point_counts_parse_undone(const char *point)
{
    return g_str_has_prefix(point, "undone ") ? g_strsplit(point + strlen("undone "), " ", 2)
                                              : NULL;
}
