#include "controller/store/upkeep.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "controller/store/private.h"

enum {
    ROWS_AT_ONCE = 2000,
    PAGES_AT_ONCE = 2000,
};
/* flock() is not fair, so a writer that comes straight back could starve the farm. */
static const Micros breath = 2 * MILLISECOND;

Fd store_hold_blobs(Store *store, bool exclusive)
{
    g_autofree char *path = g_strconcat(store->blobs, ".lock", NULL);
    Fd fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    TEMP_FAILURE_RETRY(flock(fd, exclusive ? LOCK_EX : LOCK_SH));
    return fd;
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
    " GROUP BY run_id HAVING min(nth > ?1 AND nth_last > 1 OR NOT ?2 AND state IN ('fixed', "
    "'ignored'))";

static const char surplus_logs[] =
    "SELECT run_id FROM (SELECT run_id, rank() OVER (own ORDER BY run_id) AS nth,"
    "  rank() OVER (own ORDER BY run_id DESC) AS nth_last"
    "  FROM artifacts CROSS JOIN failures USING (run_id) WHERE kind = ?3"
    "  WINDOW own AS (PARTITION BY cluster_id))"
    " GROUP BY run_id HAVING min(nth > ?1 AND nth_last > ?2)";

#define NOT_FAILED "outcome IN (0, 5, 6) AND finished < ?1"
G_STATIC_ASSERT(OUTCOME_PASS == 0 && OUTCOME_SKIP == 5 && OUTCOME_INFRA == 6);

Surplus *store_surplus(Store *store, const Retention *retention, GError **error)
{
    g_autoptr(Surplus) surplus = g_new(Surplus, 1);
    Txn *txn = txn_read(store);

    surplus->core_runs =
        run_set(txn_rows(txn, surplus_cores, retention->first_cores, retention->closed_cores));
    surplus->log_runs = run_set(
        txn_rows(txn, surplus_logs, retention->first_logs, retention->latest_logs, ARTIFACT_LOG));
    surplus->passes =
        txn_int(txn, "SELECT count(*) FROM runs WHERE " NOT_FAILED, retention->passes_since);

    /* A core keeps its log. */
    for (Rows *cores = txn_rows(txn, "SELECT run_id FROM kept_cores"); rows_next(cores);) {
        void *run = GSIZE_TO_POINTER(rows_int(cores, 0));
        if (!g_hash_table_contains(surplus->core_runs, run))
            g_hash_table_remove(surplus->log_runs, run);
    }
    return txn_end(txn, error) ? g_steal_pointer(&surplus) : NULL;
}

void surplus_free(Surplus *surplus)
{
    g_hash_table_unref(surplus->core_runs);
    g_hash_table_unref(surplus->log_runs);
    g_free(surplus);
}

static void drop_core(Txn *txn, RunId run, G_GNUC_UNUSED const Retention *retention)
{
    txn_run(txn, "DELETE FROM artifacts WHERE run_id = ? AND kind NOT IN (?, ?)", run, ARTIFACT_LOG,
            ARTIFACT_CRASH_FILE);
}

static void drop_log(Txn *txn, RunId run, const Retention *retention)
{
    txn_run(txn, "DELETE FROM artifacts WHERE run_id = ?", run);
    txn_run(txn, "UPDATE runs SET stall_plan = NULL, stall_trace = NULL WHERE id = ?", run);
    if (!retention->own_evidence)
        txn_run(
            txn,
            "UPDATE failures SET evidence_id = (SELECT evidence_id FROM failures AS first"
            " WHERE first.cluster_id = failures.cluster_id"
            " AND first.signature_id = failures.signature_id ORDER BY id LIMIT 1) WHERE run_id = ?",
            run);
}

static bool pause_for_others(Cancel *cancel, GError **error)
{
    return cancel_sleep(cancel, breath) || error_cancelled(error);
}

static bool drop_each(Store *store, GHashTable *runs, void (*drop)(Txn *, RunId, const Retention *),
                      const Retention *retention, Cancel *cancel, GError **error)
{
    GHashTableIter at;
    void *run = NULL;

    g_hash_table_iter_init(&at, runs);
    for (bool more = g_hash_table_size(runs); more;) {
        Txn *txn = txn_write(store);
        for (int i = 0; i < ROWS_AT_ONCE / 10 && (more = g_hash_table_iter_next(&at, &run, NULL));
             i++)
            drop(txn, (RunId)GPOINTER_TO_SIZE(run), retention);
        if (!txn_end(txn, error) || !pause_for_others(cancel, error))
            return false;
    }
    return true;
}

/* Repeats a statement that takes a value and a limit, until it changes fewer rows than that. */
static bool repeat(Store *store, const char *sql, int64_t value, Cancel *cancel, GError **error)
{
    for (int64_t changed = ROWS_AT_ONCE; changed == ROWS_AT_ONCE;) {
        Txn *txn = txn_write(store);
        changed = txn_run(txn, sql, value, ROWS_AT_ONCE);
        if (!txn_end(txn, error) || !pause_for_others(cancel, error))
            return false;
    }
    return true;
}

static bool release_pages(Store *store, Cancel *cancel, GError **error)
{
    for (int64_t before = INT64_MAX;;) {
        Txn *txn = txn_write(store);
        txn_run(txn, "PRAGMA incremental_vacuum(2000)");
        int64_t left = txn_int(txn, "PRAGMA freelist_count");
        if (!txn_end(txn, error) || !pause_for_others(cancel, error))
            return false;
        if (!left || left >= before)
            return true;
        before = left;
    }
}

bool store_drop_surplus(Store *store, const Retention *retention, const Surplus *surplus,
                        Cancel *cancel, GError **error)
{
    bool merged_evidence = !retention->own_evidence && g_hash_table_size(surplus->log_runs);
    return drop_each(store, surplus->core_runs, drop_core, retention, cancel, error) &&
           drop_each(store, surplus->log_runs, drop_log, retention, cancel, error) &&
           repeat(store,
                  "DELETE FROM runs WHERE id IN (SELECT id FROM runs WHERE " NOT_FAILED
                  " LIMIT ?2)",
                  retention->passes_since, cancel, error) &&
           repeat(
               store,
               "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE offered < ?1 AND id NOT IN"
               " (SELECT job_id FROM runs WHERE outcome != 0 AND job_id IS NOT NULL) LIMIT ?2)",
               clock_wall() - DAY, cancel, error) &&
           (!merged_evidence ||
            repeat(store,
                   "DELETE FROM evidence WHERE id IN (SELECT id FROM evidence"
                   " WHERE id > ?1 AND id NOT IN (SELECT evidence_id FROM failures) LIMIT ?2)",
                   0, cancel, error)) &&
           release_pages(store, cancel, error);
}

bool store_needs_blob(Store *store, const Hash *hash, const Surplus *surplus)
{
    const char *hex = hash->hex;
    Txn *txn = txn_read(store);
    bool needed = txn_int(txn, "SELECT 1 FROM builds WHERE log = ?", hex);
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
        "SELECT * FROM pragma_integrity_check(10) WHERE integrity_check != 'ok'",
        "SELECT format('%d rows of %s refer to %s that do not exist', count(*), \"table\", parent)"
        " FROM pragma_foreign_key_check GROUP BY \"table\", parent",
        "SELECT 'the totals are not the sums of the counts' FROM"
        " (SELECT total(passed) p, total(failed) f, total(skipped) s, total(infra) i FROM counts)"
        " WHERE (p, f, s, i) !="
        " (SELECT total(passed), total(failed), total(skipped), total(infra) FROM totals)",
        "SELECT format('%d runs are counted as failed, but %d have a failure', counted, stored) "
        "FROM"
        " (SELECT (SELECT total(failed) FROM totals) AS counted,"
        "  (SELECT count(DISTINCT run_id) FROM failures) AS stored) WHERE counted != stored",
    };
    Txn *txn = txn_read(store);
    sqlite3_progress_handler(store->db, 10000, is_cancelled, cancel);
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        for (Rows *rows = txn_rows(txn, checks[i]); rows_next(rows);)
            g_ptr_array_add(problems, g_strdup(rows_text(rows, 0)));
    sqlite3_progress_handler(store->db, 0, NULL, NULL);
    return txn_end(txn, error);
}

bool store_copy(Store *store, const char *path, Cancel *cancel, GError **error)
{
    sqlite3 *copy = NULL;
    Txn *txn = txn_read(store);
    txn_int(txn, "SELECT count(*) FROM totals"); /* Fixes the moment. */

    int status = sqlite3_open(path, &copy);
    sqlite3_backup *backup =
        status == SQLITE_OK ? sqlite3_backup_init(copy, "main", store->db, "main") : NULL;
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
