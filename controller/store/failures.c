/* Reads failures back. */
#include "base/error.h"
#include "controller/model/night.h"
#include "controller/store/runs.h"
#include "controller/store/txn.h"

void stored_failure_free(StoredFailure *failure)
{
    if (!failure)
        return;
    g_free(failure->test);
    g_free(failure->case_name);
    g_free(failure->config);
    g_free(failure->flavour);
    g_free(failure->sha);
    g_free(failure->build_folder);
    run_spec_free(failure->spec);
    g_clear_pointer(&failure->trace, g_bytes_unref);
    evidence_free(failure->evidence);
    g_free(failure);
}

bool stored_failure_is_build(const StoredFailure *failure)
{
    return !failure->spec->job && g_str_equal(failure->test, BUILD_TEST);
}

static const char failure_query[] =
    "SELECT run_id, cluster_id, cell_id, commit_id, test, case_name, arch, config, flavour,"
    " nullif(sha, ''), nullif(folder, ''), outcome, finished, jobs.json, purpose, seed, timeout,"
    " stall_plan, stall_trace, evidence.json, wall"
    " FROM failures JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id"
    " JOIN commits ON commits.id = commit_id JOIN evidence ON evidence.id = evidence_id"
    " LEFT JOIN run_stalls USING (run_id) LEFT JOIN jobs ON jobs.id = job_id"
    " WHERE failures.id = ?";

static StoredFailure *failure_from_row(FailureId id, Rows *row)
{
    g_autoptr(json_t) job_json = rows_parse(row, 13);
    g_autoptr(json_t) evidence = rows_parse(row, 19);
    g_autoptr(Job) job = job_json ? job_from_json(job_json, NULL) : NULL;
    StoredFailure *failure = g_new(StoredFailure, 1);

    *failure = (StoredFailure){
        .id = id,
        .run = rows_int(row, 0),
        .cluster = rows_int(row, 1),
        .cell = rows_int(row, 2),
        .commit = rows_int(row, 3),
        .test = g_strdup(rows_text(row, 4)),
        .case_name = g_strdup(rows_text(row, 5)),
        .arch = (Arch)rows_int(row, 6),
        .config = g_strdup(rows_text(row, 7)),
        .flavour = g_strdup(rows_text(row, 8)),
        .sha = g_strdup(rows_text(row, 9)),
        .build_folder = g_strdup(rows_text(row, 10)),
        .outcome = (Outcome)rows_int(row, 11),
        .finished = rows_int(row, 12),
        .wall = rows_int(row, 20),
        .spec = run_spec_new(job, (Purpose)rows_int(row, 14), (uint64_t)rows_int(row, 15),
                             rows_int(row, 16)),
        .trace = rows_bytes(row, 18),
        .evidence = evidence_from_json(evidence),
    };
    failure->spec->stalls = rows_bytes(row, 17);
    return failure;
}

StoredFailure *store_failure(Store *store, FailureId id, GError **error)
{
    g_autoptr(StoredFailure) failure = NULL;
    Txn *txn = txn_read(store);
    Rows *row = txn_rows(txn, failure_query, id);
    while (rows_next(row))
        failure = failure_from_row(id, row);
    if (!txn_end(txn, error))
        return NULL;
    if (!failure)
        error_set(error, ERROR_NOT_FOUND, "there is no failure %" G_GINT64_FORMAT, id);
    return g_steal_pointer(&failure);
}

static FailureId pick_to_show(Txn *txn, ClusterId cluster)
{
    return txn_int(txn,
                   "SELECT coalesce("
                   " (SELECT max(failure_id) FROM kept_cores WHERE cluster_id = ?1),"
                   " (SELECT f.id FROM sightings g JOIN signatures s ON s.id = g.signature_id"
                   "  JOIN failures f ON f.id = last_failure AND f.cluster_id = ?1"
                   "  WHERE g.cluster_id = ?1 ORDER BY detail DESC, f.id DESC LIMIT 1),"
                   " (SELECT max(id) FROM failures WHERE cluster_id = ?1))",
                   cluster);
}

RunId store_run_with_core_like(Store *store, FailureId failure)
{
    Txn *txn = txn_read(store);
    RunId run =
        txn_int(txn,
                "SELECT max(other.id) FROM failures f JOIN runs own ON own.id = f.run_id"
                " JOIN kept_cores k USING (cluster_id) JOIN runs other ON other.id = k.run_id"
                " WHERE f.id = ? AND other.cell_id = own.cell_id"
                " AND other.commit_id = own.commit_id",
                failure);
    txn_end(txn, NULL);
    return run;
}

bool store_cluster_example(Store *store, ClusterId cluster, FailureId *failure, GError **error)
{
    Txn *txn = txn_read(store);
    *failure = pick_to_show(txn, cluster);
    return txn_end(txn, error);
}

/* Chooses among recent failures. Those of a search come first: the others may be of an old commit,
 * or of a job that was varied on purpose. Cells are ranked by (failures - 0.5) per second, so that
 * one lucky hit does not win. */
static FailureId pick_to_rerun(Txn *txn, ClusterId cluster)
{
    return txn_int(
        txn,
        "SELECT max(recent.id) FROM (SELECT failures.id, cell_id, purpose = ?2 AS searched"
        "  FROM failures JOIN runs ON runs.id = run_id"
        "  WHERE cluster_id = ?1 AND (job_id IS NOT NULL OR"
        "   (SELECT test FROM cells WHERE id = cell_id) = '" BUILD_TEST "')"
        "  ORDER BY searched DESC, failures.id DESC LIMIT 2000) AS recent"
        " LEFT JOIN cell_history USING (cell_id) GROUP BY cell_id, searched"
        " ORDER BY searched DESC, (count(*) - 0.5) / (coalesce(wall, 0) + 1) DESC LIMIT 1",
        cluster, PURPOSE_SEARCH);
}

StoredFailure *store_pick_failure(Store *store, ClusterId cluster, Pick pick, GError **error)
{
    Txn *txn = txn_read(store);
    FailureId id = pick == PICK_TO_SHOW ? pick_to_show(txn, cluster) : pick_to_rerun(txn, cluster);
    if (!txn_end(txn, error))
        return NULL;
    if (id)
        return store_failure(store, id, error);
    error_set(error, ERROR_NOT_FOUND, "cluster %" G_GINT64_FORMAT " has no failure%s", cluster,
              pick == PICK_TO_SHOW ? "" : " that this farm ran, so there is nothing to run again");
    return NULL;
}

GArray *store_cases_failing_beside(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(GArray) clusters =
        txn_ints(txn,
                 "SELECT DISTINCT cluster_id FROM failures INDEXED BY failures_by_run"
                 " WHERE case_name IS NOT NULL AND cluster_id != ?1 AND run_id IN ("
                 "  SELECT run_id FROM failures WHERE cluster_id = ?1 ORDER BY id DESC LIMIT 200)",
                 cluster);
    return txn_end(txn, error) ? g_steal_pointer(&clusters) : NULL;
}

Job *store_find_job(Store *store, const char *key)
{
    Txn *txn = txn_read(store);
    g_autofree char *text = txn_text(txn, "SELECT json FROM jobs WHERE key = ?", key);
    g_autoptr(json_t) json =
        txn_end(txn, NULL) && text ? json_parse(text, strlen(text), NULL) : NULL;
    return json ? job_from_json(json, NULL) : NULL;
}
