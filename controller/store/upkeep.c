#include "controller/store/upkeep.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lock.h"
#include "controller/store/private.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"

enum {
    ROWS_AT_ONCE = 2000,
    PAGES_AT_ONCE = 2000,
    PASS_BYTES = 64, /* A row of `runs`, with its index. */
};
/* flock() is not fair, so a writer that comes straight back could starve the farm. */
static const Micros pause_between_writes = 2 * MILLISECOND;

Fd store_hold_blobs(Store *store)
{
    g_autofree char *path = g_strconcat(store_blobs(store), ".lock", NULL);
    Fd fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    TEMP_FAILURE_RETRY(flock(fd, LOCK_SH));
    return fd;
}

Fd store_claim_blobs(Store *store, Cancel *cancel)
{
    g_autofree char *path = g_strconcat(store_blobs(store), ".lock", NULL);
    return lock_take(path, cancel, NULL);
}

static GHashTable *run_set(Rows *rows)
{
    GHashTable *set = g_hash_table_new(NULL, NULL);
    while (rows_next(rows))
        g_hash_table_add(set, GSIZE_TO_POINTER(rows_int(rows, 0)));
    return set;
}

/* A run can have failures in several clusters, and is surplus only if it is so in all of them. */
static const char surplus_cores[] =
    "SELECT run_id FROM (SELECT run_id, state, rank() OVER (place ORDER BY run_id) AS nth,"
    "  rank() OVER (place ORDER BY run_id DESC) AS nth_last"
    "  FROM kept_cores JOIN clusters ON clusters.id = cluster_id"
    "  WINDOW place AS (PARTITION BY cluster_id, arch))"
    " GROUP BY run_id"
    " HAVING min(nth > ?1 AND nth_last > 1 OR NOT ?2 AND state IN ('fixed', 'ignored'))";

/* A stall trace counts as a log: a run that printed nothing may have only that. */
static const char surplus_logs[] =
    "SELECT run_id FROM (SELECT run_id, rank() OVER (own ORDER BY run_id) AS nth,"
    "  rank() OVER (own ORDER BY run_id DESC) AS nth_last"
    "  FROM failures WHERE run_id IN (SELECT run_id FROM artifacts"
    "   UNION ALL SELECT run_id FROM run_stalls)"
    "  WINDOW own AS (PARTITION BY cluster_id))"
    " GROUP BY run_id HAVING min(nth > ?1 AND nth_last > ?2)";

static int64_t trace_bytes(Txn *txn, GHashTable *runs)
{
    GHashTableIter at;
    int64_t bytes = 0;
    g_hash_table_iter_init(&at, runs);
    for (void *run; g_hash_table_iter_next(&at, &run, NULL);)
        bytes += txn_int(
            txn, "SELECT length(stall_plan) + length(stall_trace) FROM run_stalls WHERE run_id = ?",
            GPOINTER_TO_SIZE(run));
    return bytes;
}

Surplus *store_surplus(Store *store, const Retention *retention, GError **error)
{
    g_autoptr(Surplus) surplus = g_new(Surplus, 1);
    Txn *txn = txn_read(store);

    surplus->core_runs =
        run_set(txn_rows(txn, surplus_cores, retention->first_cores, retention->closed_cores));
    surplus->log_runs =
        run_set(txn_rows(txn, surplus_logs, retention->first_logs, retention->latest_logs));
    surplus->last_build = txn_int(txn, "SELECT id FROM builds ORDER BY id DESC LIMIT 1 OFFSET ?",
                                  retention->build_logs);
    surplus->build_logs =
        txn_int(txn, "SELECT count(log) FROM builds WHERE id <= ?", surplus->last_build);

    /* A core keeps its log. */
    for (Rows *cores = txn_rows(txn, "SELECT run_id FROM kept_cores"); rows_next(cores);) {
        void *run = GSIZE_TO_POINTER(rows_int(cores, 0));
        if (!g_hash_table_contains(surplus->core_runs, run))
            g_hash_table_remove(surplus->log_runs, run);
    }
    surplus->bytes = trace_bytes(txn, surplus->log_runs);
    return txn_end(txn, error) ? g_steal_pointer(&surplus) : NULL;
}

void surplus_free(Surplus *surplus)
{
    g_hash_table_unref(surplus->core_runs);
    g_hash_table_unref(surplus->log_runs);
    g_free(surplus);
}

/* Ends one of a series of writes. */
static bool end_and_pause(Txn *txn, Cancel *cancel, GError **error)
{
    return txn_end(txn, error) &&
           (cancel_sleep(cancel, pause_between_writes) || error_cancelled(error));
}

/* Runs SQL for each entry of TABLE, with its key as ?1 and its value as ?2. */
static bool write_each(Store *store, GHashTable *table, const char *sql, Cancel *cancel,
                       GError **error)
{
    GHashTableIter at;
    void *key = NULL;
    void *value = NULL;
    bool both = strstr(sql, "?2");

    g_hash_table_iter_init(&at, table);
    for (bool more = g_hash_table_size(table); more;) {
        Txn *txn = txn_write(store);
        for (int i = 0; i < ROWS_AT_ONCE / 10 && (more = g_hash_table_iter_next(&at, &key, &value));
             i++)
            rows_run(both ? txn_rows(txn, sql, GPOINTER_TO_SIZE(key), GPOINTER_TO_SIZE(value))
                          : txn_rows(txn, sql, GPOINTER_TO_SIZE(key)));
        if (!end_and_pause(txn, cancel, error))
            return false;
    }
    return true;
}

/* Repeats a statement that takes a value and a limit, until it changes fewer rows than that. */
static bool run_in_batches(Store *store, const char *sql, int64_t value, Cancel *cancel,
                           GError **error)
{
    for (int64_t changed = ROWS_AT_ONCE; changed == ROWS_AT_ONCE;) {
        Txn *txn = txn_write(store);
        changed = txn_run(txn, sql, value, ROWS_AT_ONCE);
        if (!end_and_pause(txn, cancel, error))
            return false;
    }
    return true;
}

/* Frees the stacks of failures that have no files and are not among their cluster's LATEST. Each
 * then points at the evidence of the first failure with the same signature. */
static bool share_evidence(Store *store, int latest, Cancel *cancel, GError **error)
{
    g_autoptr(GHashTable) stand_ins = g_hash_table_new(NULL, NULL);
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(
        txn,
        "SELECT id, first FROM (SELECT id, run_id, evidence_id,"
        "  first_value(evidence_id) OVER (PARTITION BY cluster_id, signature_id ORDER BY id) AS "
        "first,"
        "  rank() OVER (PARTITION BY cluster_id ORDER BY id DESC) AS nth_last FROM failures)"
        " WHERE evidence_id != first AND nth_last > ? AND run_id NOT IN (SELECT run_id FROM "
        "artifacts)",
        latest);
    while (rows_next(rows))
        g_hash_table_insert(stand_ins, GSIZE_TO_POINTER(rows_int(rows, 0)),
                            GSIZE_TO_POINTER(rows_int(rows, 1)));
    return txn_end(txn, error) &&
           write_each(store, stand_ins,
                      "UPDATE failures SET evidence_id = ?2"
                      " WHERE id = ?1 AND EXISTS (SELECT 1 FROM evidence WHERE id = ?2)",
                      cancel, error) &&
           run_in_batches(
               store,
               "DELETE FROM evidence WHERE id IN (SELECT id FROM evidence"
               " WHERE id > ?1 AND id NOT IN (SELECT evidence_id FROM failures) LIMIT ?2)",
               0, cancel, error);
}

G_STATIC_ASSERT(ARTIFACT_LOG == 0 && ARTIFACT_CRASH_FILE == 2);

bool store_drop_surplus(Store *store, const Retention *retention, const Surplus *surplus,
                        Cancel *cancel, GError **error)
{
    return write_each(store, surplus->core_runs,
                      "DELETE FROM artifacts WHERE run_id = ?1 AND kind NOT IN (" SQL_ARTIFACT_LOG
                      ", " SQL_ARTIFACT_CRASH_FILE ")",
                      cancel, error) &&
           write_each(store, surplus->log_runs, "DELETE FROM artifacts WHERE run_id = ?1", cancel,
                      error) &&
           write_each(store, surplus->log_runs, "DELETE FROM run_stalls WHERE run_id = ?1", cancel,
                      error) &&
           run_in_batches(store,
                          "UPDATE builds SET log = NULL WHERE id IN"
                          " (SELECT id FROM builds WHERE id <= ?1 AND log IS NOT NULL LIMIT ?2)",
                          surplus->last_build, cancel, error) &&
           run_in_batches(
               store,
               "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE offered < ?1 AND id NOT IN"
               " (SELECT job_id FROM runs WHERE outcome != " SQL_OUTCOME_PASS
               " AND job_id IS NOT NULL) LIMIT ?2)",
               clock_wall() - DAY, cancel, error) &&
           (retention->own_evidence ||
            share_evidence(store, retention->latest_logs, cancel, error));
}

/* Of those that finished from ?1 up to ?2. The last run stays, to say when that was. */
#define OLD_PASS                                                                                   \
    " WHERE finished >= ?1 AND finished < ?2 AND outcome IN (" SQL_OUTCOME_PASS                    \
    ", " SQL_OUTCOME_SKIP ", " SQL_OUTCOME_INFRA ")"                                               \
    " AND runs.id < (SELECT max(id) FROM runs)"
G_STATIC_ASSERT(OUTCOME_PASS == 0 && OUTCOME_SKIP == 5 && OUTCOME_INFRA == 6);

bool store_old_passes(Store *store, Micros before, OldPasses *passes, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *row = txn_rows(txn, "SELECT ifnull(min(finished), ?2), count(*) FROM runs" OLD_PASS,
                         INT64_MIN, before);
    while (rows_next(row))
        *passes =
            (OldPasses){rows_int(row, 0), before, rows_int(row, 1), rows_int(row, 1) * PASS_BYTES};
    return txn_end(txn, error);
}

bool store_fold_passes(Store *store, const OldPasses *passes, Cancel *cancel, GError **error)
{
    for (Micros from = passes->first, to; from < passes->before; from = to) {
        Txn *txn = txn_write(store);
        to =
            txn_int(txn,
                    "SELECT ifnull((SELECT finished FROM runs WHERE finished > ?1 AND finished < ?2"
                    " ORDER BY finished LIMIT 1 OFFSET ?3), ?2)",
                    from, passes->before, ROWS_AT_ONCE);
        txn_run(txn,
                "INSERT INTO folded_runs SELECT max(finished - finished % ?3,"
                "  ifnull((SELECT max(started) FROM nights WHERE started <= finished), 0)), test,"
                " max(finished), sum(outcome = " SQL_OUTCOME_PASS
                "), sum(outcome = " SQL_OUTCOME_SKIP "), sum(outcome = " SQL_OUTCOME_INFRA
                "), sum(wall)"
                " FROM runs CROSS JOIN cells ON cells.id = cell_id" OLD_PASS
                " AND purpose = " SQL_PURPOSE_SEARCH " GROUP BY 1, 2 ON CONFLICT DO UPDATE SET"
                " last = max(last, excluded.last), passed = passed + excluded.passed,"
                " skipped = skipped + excluded.skipped, infra = infra + excluded.infra,"
                " wall = wall + excluded.wall",
                from, to, DAY);
        txn_run(txn, "DELETE FROM runs" OLD_PASS, from, to);
        if (!end_and_pause(txn, cancel, error))
            return false;
    }
    return true;
}

bool store_compact(Store *store, Cancel *cancel, GError **error)
{
    for (int64_t left = INT64_MAX - 1, before = INT64_MAX; left && left < before;) {
        Txn *txn = txn_write(store);
        txn_run(txn, "PRAGMA incremental_vacuum(500)");
        before = left;
        left = txn_int(txn, "PRAGMA freelist_count");
        if (!end_and_pause(txn, cancel, error))
            return false;
    }
    connection_checkpoint(&store->connection); /* The file shrinks only at a checkpoint. */
    return true;
}

bool store_has_core_from_build(Store *store, const char *key)
{
    Txn *txn = txn_read(store);
    bool has =
        txn_int(txn,
                "SELECT EXISTS (SELECT 1 FROM jobs WHERE id IN (SELECT job_id FROM kept_cores"
                "  JOIN runs ON runs.id = run_id) AND instr(json, '/builds/' || ? || '/'))",
                key);
    txn_end(txn, NULL);
    return has;
}

bool store_needs_blob(Store *store, const Hash *hash, const Surplus *surplus)
{
    const char *hex = hash->hex;
    Txn *txn = txn_read(store);
    bool needed = txn_int(txn, "SELECT 1 FROM builds WHERE log = ? AND id > ?", hex,
                          surplus ? surplus->last_build : 0);
    Rows *uses = txn_rows(txn, "SELECT run_id, kind FROM artifacts WHERE hash = ?", hex);

    while (!needed && rows_next(uses)) {
        void *run = GSIZE_TO_POINTER(rows_int(uses, 0));
        bool of_core =
            rows_int(uses, 1) != ARTIFACT_LOG && rows_int(uses, 1) != ARTIFACT_CRASH_FILE;
        needed = !surplus || !(g_hash_table_contains(surplus->log_runs, run) ||
                               (of_core && g_hash_table_contains(surplus->core_runs, run)));
    }
    return !txn_end(txn, NULL) || needed;
}

bool store_each_blob(Store *store, BlobVisitor visit, void *data, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn, "SELECT hash, name || ' of run ' || run_id FROM artifacts GROUP BY hash"
                      " UNION ALL SELECT log, 'the log of build ' || id FROM builds"
                      " WHERE log IS NOT NULL GROUP BY log");
    while (rows_next(rows)) {
        GError *failure = NULL;
        Hash hash = {0};
        g_strlcpy(hash.hex, rows_text(rows, 0), sizeof hash.hex);
        if (!visit(&hash, rows_text(rows, 1), data, &failure))
            txn_fail(txn, failure);
    }
    return txn_end(txn, error);
}

bool store_forget_blob(Store *store, const Hash *hash, GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn, "DELETE FROM artifacts WHERE hash = ?", (const char *)hash->hex);
    txn_run(txn, "UPDATE builds SET log = NULL WHERE log = ?", (const char *)hash->hex);
    return txn_end(txn, error);
}

static int is_cancelled(void *cancel)
{
    return cancel_is_set(cancel);
}

bool store_verify(Store *store, GPtrArray *problems, Cancel *cancel, GError **error)
{
    static const char *const checks[] = {
        "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok' LIMIT 10",
        "SELECT printf('%d rows of %s refer to %s that do not exist', count(*), \"table\", parent)"
        " FROM pragma_foreign_key_check GROUP BY \"table\", parent",
        "SELECT 'the totals are not the sums of the counts' FROM"
        " (SELECT total(passed) p, total(failed) f, total(skipped) s, total(infra) i FROM counts)"
        " WHERE (p, f, s, i) !="
        " (SELECT total(passed), total(failed), total(skipped), total(infra) FROM totals)",
        "SELECT printf('%d runs are counted as failed, but %d have a failure', counted, stored)"
        " FROM (SELECT (SELECT total(failed) FROM totals) AS counted,"
        "  (SELECT count(DISTINCT run_id) FROM failures) AS stored) WHERE counted != stored",
    };
    Txn *txn = txn_read(store);
    sqlite3_progress_handler(txn->connection->db, 10000, is_cancelled, cancel);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        for (Rows *rows = txn_rows(txn, checks[i]); rows_next(rows);)
            g_ptr_array_add(problems, g_strdup(rows_text(rows, 0)));
    sqlite3_progress_handler(txn->connection->db, 0, NULL, NULL);
    return txn_end(txn, error);
}

bool store_copy(Store *store, const char *path, Cancel *cancel, GError **error)
{
    sqlite3 *copy = NULL;
    Txn *txn = txn_read(store);
    txn_int(txn, "SELECT count(*) FROM totals"); /* A first read pins the snapshot to copy. */

    int status = sqlite3_open(path, &copy);
    sqlite3_backup *backup =
        status == SQLITE_OK ? sqlite3_backup_init(copy, "main", txn->connection->db, "main") : NULL;
    while (backup && status == SQLITE_OK && !cancel_is_set(cancel))
        status = sqlite3_backup_step(backup, PAGES_AT_ONCE);
    sqlite3_backup_finish(backup);
    sqlite3_close(copy);

    if (!txn_end(txn, error))
        return false;
    if (cancel_is_set(cancel))
        return error_cancelled(error);
    return status == SQLITE_DONE ||
           error_set(error, status == SQLITE_FULL ? ERROR_NO_SPACE : ERROR_FAILED,
                     "cannot write %s: %s", path, sqlite3_errstr(status));
}
