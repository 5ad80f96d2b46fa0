#include "controller/model/rates/rows.h"

#include "base/list.h"

STRUCT_TYPE(RateCommit, rate_commit, FIELD(RateCommit, sha, .key = "commit"),
            FIELD(RateCommit, subject));

STRUCT_TYPE(RateWorker, rate_worker, FIELD(RateWorker, name, .key = "worker"),
            FIELD(RateWorker, flagged));

const char *rate_change_name(RateChange change)
{
    static const char *const names[RATE_CHANGE_COUNT] = {"unchanged", "rose", "fell"};
    return names[change];
}

STRUCT_TYPE(RateTrend, rate_trend,
            ENUM_FIELD(RateTrend, change, rate_change_name, RATE_CHANGE_COUNT),
            FIELD(RateTrend, text), FIELD(RateTrend, runs), FIELD(RateTrend, failed));

STRUCT_TYPE(
    RateRow, rate_row, FIELD(RateRow, day, .omit_if_zero = true),
    STRUCT_FIELD(RateRow, commit, RateCommit, rate_commit_type, .flat = true, .omit_if_zero = true),
    FIELD(RateRow, test, .omit_if_zero = true),
    ENUM_FIELD(RateRow, arch, arch_name, ARCH_COUNT, .omit_if_zero = true),
    FIELD(RateRow, config, .omit_if_zero = true), FIELD(RateRow, flavour, .omit_if_zero = true),
    STRUCT_FIELD(RateRow, worker, RateWorker, rate_worker_type, .flat = true, .omit_if_zero = true),
    ENUM_FIELD(RateRow, engine, engine_kind_name, ENGINE_COUNT, .omit_if_zero = true),
    FIELD(RateRow, imported, .omit_if_zero = true), FIELD(RateRow, stalls), FIELD(RateRow, runs),
    FIELD(RateRow, failed), FIELD(RateRow, interval.rate, .key = "rate"),
    FIELD(RateRow, interval.low, .key = "low"), FIELD(RateRow, interval.high, .key = "high"),
    STRUCT_FIELD(RateRow, trend, RateTrend, rate_trend_type, .omit_if_zero = true));

STRUCT_TYPE(RateTable, rate_table, ENUM_SET_FIELD(RateTable, by, dimension_name, BY_COUNT),
            LIST_FIELD(RateTable, rows, rate_row_type), FIELD(RateTable, findings),
            FIELD(RateTable, notes), FIELD(RateTable, since), FIELD(RateTable, until));

STRUCT_TYPE(RateStudy, rate_study, FIELD(RateStudy, findings),
            LIST_FIELD(RateStudy, cells, rate_row_type),
            LIST_FIELD(RateStudy, commits, rate_row_type),
            LIST_FIELD(RateStudy, days, rate_row_type), FIELD(RateStudy, tests),
            FIELD(RateStudy, partial));

RateRow *rate_row_new(bool stalls, int64_t runs, int64_t failed)
{
    RateRow *row = g_new(RateRow, 1);
    *row = (RateRow){.arch = ARCH_COUNT,
                     .engine = ENGINE_COUNT,
                     .stalls = stalls,
                     .runs = runs,
                     .failed = failed,
                     .interval = stats_interval(failed, runs)};
    return row;
}

const char *rate_row_label(const RateRow *row, Dimension dimension)
{
    switch (dimension) {
    case BY_DAY:
        return row->day;
    case BY_COMMIT:
        return row->commit ? row->commit->sha : NULL;
    case BY_TEST:
        return row->test;
    case BY_ARCH:
        return row->arch < ARCH_COUNT ? arch_name(row->arch) : NULL;
    case BY_CONFIG:
        return row->config;
    case BY_FLAVOUR:
        return row->flavour;
    default:
        return row->worker ? row->worker->name : NULL;
    }
}

GPtrArray *rate_rows_with_stalls(const GPtrArray *rows, bool stalls)
{
    GPtrArray *chosen = g_ptr_array_new();
    each_in (RateRow, row, rows)
        if (row->stalls == stalls)
            g_ptr_array_add(chosen, row);
    return chosen;
}
