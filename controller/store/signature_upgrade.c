/* The work goes one old signature at a time. Its failures are signed while no lock is held, and
 * then one transaction stores the results and marks it as done. */
#include "controller/store/signature_upgrade.h"

#include "base/blobs.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/store/cluster_rows.h"
#include "triage/log/scan.h"
#include "triage/signature/from_evidence.h"
#include "workers/run_report.h"

typedef struct {
    int64_t failure;
    Signature *signature;
    Evidence *reread; /* NULL if the stored evidence stands. */
} Resigned;

static void resigned_free(Resigned *resigned)
{
    signature_free(resigned->signature);
    evidence_free(resigned->reread);
    g_free(resigned);
}

static bool scan_piece(const void *piece, size_t size, void *scan, G_GNUC_UNUSED GError **error)
{
    log_scan_feed(scan, piece, size);
    return true;
}

/* What today's formats find in FAILURE's log and crash files. Nothing if it is of one case among
 * many in that log, or if the files are gone. */
static Evidence *scan_kept_files(Txn *txn, Store *store, const LogFormats *formats, int64_t failure)
{
    Evidence *found = evidence_new();
    found->has_failed = true;
    Rows *files = txn_rows(txn,
                           "SELECT a.hash FROM failures f JOIN runs r ON r.id = f.run_id"
                           " JOIN evidence e ON e.id = evidence_id JOIN artifacts a USING (run_id)"
                           " WHERE f.id = ? AND a.kind IN (?2, ?3)"
                           " AND (case_name IS NULL OR e.json ->> 'reason' = r.reason)"
                           " ORDER BY a.kind = ?2 DESC, a.name",
                           failure, ARTIFACT_LOG, ARTIFACT_CRASH_FILE);
    while (rows_next(files)) {
        Hash hash;
        hash_parse(rows_text(files, 0), &hash);
        LogScan *scan = log_scan_new(formats, found);
        blobs_stream(store_blobs(store), &hash, scan_piece, scan, NULL);
        log_scan_finish(scan);
    }
    return found;
}

/* A format from farm.toml reads a log as it always did. */
static bool is_from_own_format(const Evidence *evidence, const LogFormats *formats)
{
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    return cause && !log_formats_has(formats, cause->format);
}

static void sign_again(Txn *txn, Store *store, const LogFormats *formats, int64_t failure,
                       GPtrArray *results)
{
    g_autoptr(Evidence) evidence = NULL;
    Rows *rows = txn_rows(
        txn, "SELECT json FROM failures f JOIN evidence e ON e.id = evidence_id WHERE f.id = ?",
        failure);
    while (rows_next(rows)) {
        g_autoptr(json_t) json = rows_parse(rows, 0);
        evidence = evidence_from_json(json);
    }
    if (!evidence)
        return;
    g_autoptr(Evidence) found = scan_kept_files(txn, store, formats, failure);
    bool is_reread = found->findings->len && !is_from_own_format(evidence, formats);
    if (is_reread) {
        g_ptr_array_unref(evidence->findings);
        evidence->findings = g_ptr_array_ref(found->findings);
    }
    Resigned resigned = {failure, signature_new(evidence), NULL};
    if (!resigned.signature)
        return;
    resigned.reread = is_reread ? g_steal_pointer(&evidence) : NULL;
    g_ptr_array_add(results, g_memdup2(&resigned, sizeof resigned));
}

/* The first new signature takes over the row of the OLD one, since edits name it by its id. */
static void take_over_row(Txn *txn, int64_t old, const GPtrArray *results)
{
    const Signature *heir = NULL;
    each_in (const Resigned, resigned, results) {
        int64_t holder = txn_int(txn, "SELECT id FROM signatures WHERE key = ?",
                                 signature_key(resigned->signature));
        bool is_pinned =
            txn_int(txn, "SELECT count(*) FROM pins WHERE failure_id = ?", resigned->failure);
        if (holder == old || (!holder && !heir && !is_pinned))
            heir = resigned->signature;
        if (holder == old)
            break;
    }
    if (heir) {
        txn_run(txn, "UPDATE signatures SET key = ? WHERE id = ?", signature_key(heir), old);
        txn_run(txn, "DELETE FROM signature_terms WHERE signature_id = ?", old);
        cluster_save_signature(txn, heir,
                               txn_int(txn, "SELECT home FROM signatures WHERE id = ?", old));
    }
    txn_run(txn, "UPDATE signatures SET version = ? WHERE id = ?", SIGNATURE_VERSION, old);
}

/* If its new signature already belongs to another cluster, a pin keeps the failure where it is. */
static void store_resigned(Txn *txn, const Resigned *resigned)
{
    ClusterId home = txn_int(txn,
                             "SELECT coalesce(p.home, s.home) FROM failures f"
                             " JOIN signatures s ON s.id = signature_id"
                             " LEFT JOIN pins p ON p.failure_id = f.id WHERE f.id = ?",
                             resigned->failure);
    if (!home)
        return; /* It was deleted meanwhile. */
    int64_t signature =
        txn_int(txn, "SELECT id FROM signatures WHERE key = ?", signature_key(resigned->signature))
            ?: cluster_save_signature(txn, resigned->signature, home);
    txn_run(txn,
            "INSERT OR IGNORE INTO pins SELECT ?1, ?2 FROM signatures WHERE id = ?3 AND home != ?2",
            resigned->failure, home, signature);
    txn_run(txn, "UPDATE failures SET signature_id = ?2 WHERE id = ?1 AND signature_id != ?2",
            resigned->failure, signature);
    if (resigned->reread)
        txn_run(txn, "UPDATE failures SET evidence_id = ? WHERE id = ?",
                cluster_save_evidence(txn, resigned->reread), resigned->failure);
}

static bool upgrade_signature(Store *store, const LogFormats *formats, int64_t old, GError **error)
{
    g_autoptr(GPtrArray) results = list_new(resigned_free);
    Txn *txn = txn_read(store);
    g_autoptr(GArray) failures =
        txn_ints(txn,
                 "SELECT id FROM failures WHERE signature_id = ?1 AND cluster_id IN (SELECT"
                 " cluster_id FROM sightings WHERE signature_id = ?1) ORDER BY id DESC",
                 old);
    for (guint i = 0; i < failures->len; i++)
        sign_again(txn, store, formats, g_array_index(failures, int64_t, i), results);
    if (!txn_end(txn, error))
        return false;

    txn = txn_write(store);
    if (txn_int(txn, "SELECT version < ? FROM signatures WHERE id = ?", SIGNATURE_VERSION, old)) {
        take_over_row(txn, old, results);
        each_in (const Resigned, resigned, results)
            store_resigned(txn, resigned);
        cluster_refresh(txn, txn_int(txn, "SELECT cluster_id FROM signatures WHERE id = ?", old));
        txn_run(txn, "UPDATE clustering SET epoch = epoch + 1");
    }
    return txn_end(txn, error);
}

bool store_upgrade_signatures(Store *store, GError **error)
{
    /* The newest go first, so that of two clusters with one title, the older keeps it. */
    Txn *txn = txn_read(store);
    g_autoptr(GArray) old = txn_ints(
        txn, "SELECT id FROM signatures WHERE version < ? ORDER BY id DESC", SIGNATURE_VERSION);
    if (!txn_end(txn, error))
        return false;
    if (!old->len)
        return true;
    log_notice("Making the stored failures' signatures again for this version of farm");
    g_autoptr(LogFormats) formats = log_formats_new(NULL, error);
    for (guint i = 0; formats && i < old->len; i++)
        if (!upgrade_signature(store, formats, g_array_index(old, int64_t, i), error))
            return false;
    return formats != NULL;
}
