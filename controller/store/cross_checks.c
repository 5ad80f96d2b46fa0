#include "controller/store/cross_checks.h"

#include <math.h>

#include "base/stats.h"
#include "base/units.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "jobs/run.h"

/* A race can be far rarer on another engine and still be real. So the passes must rule out even a
 * rate this many times below the least that the first engine can have, with this chance of error.
 */
#define RARER_BY 10.0
#define RISK 0.01

static void load(Txn *txn, ClusterId cluster, CrossCheck *check)
{
    Rows *row = txn_rows(txn,
                         "SELECT engine, hits, passes, others, control_hits, control_runs"
                         " FROM cross_checks WHERE cluster_id = ?1 AND ?2 IN (job, '')",
                         cluster, &check->job.hex[0]);
    while (rows_next(row)) {
        check->engine = (EngineKind)rows_int(row, 0);
        check->hits = rows_int(row, 1);
        check->passes = rows_int(row, 2);
        check->others = rows_int(row, 3);
        check->control_hits = rows_int(row, 4);
        check->control_runs = rows_int(row, 5);
    }
}

bool store_cross_check_load(Store *store, ClusterId cluster, CrossCheck *check, GError **error)
{
    Txn *txn = txn_read(store);
    load(txn, cluster, check);
    return txn_end(txn, error);
}

bool store_cross_check_save(Store *store, ClusterId cluster, const CrossCheck *check,
                            const char *cell, const char *problem, GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn,
            "REPLACE INTO cross_checks SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11"
            " WHERE ?5 > 0 OR ?1 NOT IN (SELECT cluster_id FROM cross_checks WHERE hits > 0)",
            cluster, &check->job.hex[0], cell, check->engine, check->hits, check->passes,
            check->others, check->control_hits, check->control_runs, check->finished, problem);
    return txn_end(txn, error);
}

/* A bit for each engine on which this farm has seen it. */
static unsigned engines_seen(Txn *txn, ClusterId cluster)
{
    return (unsigned)txn_int(txn,
                             "SELECT sum(DISTINCT 1 << engine) FROM sightings"
                             " WHERE cluster_id = ? AND engine != " SQL_ENGINE_IMPORTED,
                             cluster);
}

static bool confirms(unsigned engines)
{
    return engines & 1U << ENGINE_NATIVE || __builtin_popcount(engines) > 1;
}

GArray *store_cross_checks_due(Store *store, Micros since, GError **error)
{
    g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn,
                          "SELECT id FROM clusters WHERE state = 'open' AND merged_into IS NULL"
                          " AND count > 0 AND last_seen > ?"
                          " AND id NOT IN (SELECT cluster_id FROM cross_checks WHERE finished)"
                          " ORDER BY count DESC LIMIT 100",
                          since);
    while (rows_next(rows)) {
        ClusterId cluster = rows_int(rows, 0);
        unsigned engines = engines_seen(txn, cluster);
        if (engines && !confirms(engines))
            g_array_append_val(due, cluster);
    }
    return txn_end(txn, error) ? g_steal_pointer(&due) : NULL;
}

bool store_cross_check_pick(Store *store, ClusterId cluster, unsigned archs, FailureId *failure,
                            GError **error)
{
    Txn *txn = txn_read(store);
    /* The first of the latest commit, so that one check after another retries the same job. */
    *failure = txn_int(txn,
                       "SELECT failures.id FROM failures JOIN runs ON runs.id = run_id"
                       " JOIN cells ON cells.id = cell_id"
                       " WHERE cluster_id = ? AND job_id IS NOT NULL"
                       " ORDER BY purpose = ? DESC, ? >> arch & 1 DESC, commit_id DESC, stalls,"
                       " failures.id LIMIT 1",
                       cluster, PURPOSE_SEARCH, archs);
    return txn_end(txn, error);
}

/* A run that fails in another way may be the same bug under another signature. */
bool cross_check_acquits(const CrossCheck *check)
{
    double least = stats_interval(check->control_hits, check->control_runs).low / RARER_BY;
    return check->hits == 0 && check->control_hits > 1 &&
           (double)check->others <= RISK * (double)check->passes &&
           (double)check->passes * log1p(-least) <= log(RISK);
}

static const char *place_of(EngineKind engine)
{
    return engine == ENGINE_NATIVE ? "natively" : "in a virtual machine";
}

static char *tell_counts(const char *start, const CrossCheck *check)
{
    g_autofree char *others =
        g_strdup_printf(" and %s ended in other ways", units_count(check->others).text);
    g_autofree char *control = g_strdup_printf("while %s of %s showed it under emulation",
                                               units_count(check->control_hits).text,
                                               units_count(check->control_runs).text);
    return g_strdup_printf(
        "%s: %s runs passed %s%s, %s", start, units_count(check->passes).text,
        place_of(check->engine), check->others ? others : "",
        check->control_runs ? control : "but its rate under emulation is not yet measured");
}

static char *summarise(unsigned engines, const CrossCheck *check, const char *problem,
                       const char **verdict)
{
    *verdict = "confirmed";
    if (confirms(engines) || check->hits)
        return g_strdup_printf("confirmed: it fails %s",
                               place_of(check->hits                     ? check->engine
                                        : engines & 1U << ENGINE_NATIVE ? ENGINE_NATIVE
                                                                        : ENGINE_LIBVIRT));
    *verdict = "emulation-only";
    if (cross_check_acquits(check))
        return tell_counts("seen only under emulation", check);
    *verdict = "unknown";
    if (problem)
        return g_strconcat("not yet known: ", problem, NULL);
    if (check->passes + check->others)
        return tell_counts("not yet known", check);
    return g_strdup("not yet known: `farm confirm` retries it on a second engine");
}

bool store_cross_check_describe(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    CrossCheck check = {0};
    Txn *txn = txn_read(store);
    load(txn, cluster, &check);
    unsigned engines = engines_seen(txn, cluster);
    json_t *described =
        txn_object(txn,
                   "SELECT cell, engine_name(engine) AS engine, hits, passes, others,"
                   " control_hits, control_runs, problem"
                   " FROM cross_checks WHERE cluster_id = ?",
                   cluster);
    if (!described)
        described = json_object();

    const char *verdict = NULL;
    g_autofree char *summary =
        summarise(engines, &check, json_get_text(described, "problem"), &verdict);
    json_object_set_new(described, "verdict", json_text(verdict));
    json_object_set_new(described, "summary", json_text(summary));
    json_object_set_new(into, "cross_check", described);
    return txn_end(txn, error);
}
