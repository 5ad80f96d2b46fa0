/* The work goes one old signature at a time. Its failures are signed while no lock is held, and
 * then one transaction stores the results and marks it as done. */
#include "controller/store/signature_upgrade.h"

#include "base/blobs.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/store/cluster_rows.h"
#include "triage/log/error_line.h"
#include "triage/log/failed_cases.h"
#include "triage/log/log_cases.h"
#include "triage/signature/from_evidence.h"
#include "workers/run_report.h"

enum {
    KEPT_TAIL = 4 << 20 /* Of a log, for the cases and the error line, which are near its end. */
};

typedef struct {
    int64_t failure;
    Signature *signature;
    Evidence *reread; /* NULL if the stored evidence stands. */
    /* Signature: of the cases that failed in its log, each of which is now a failure of its own. */
    GPtrArray *cases;
} UpgradedFailure;

static void upgraded_failure_free(UpgradedFailure *upgraded)
{
    signature_free(upgraded->signature);
    evidence_free(upgraded->reread);
    g_ptr_array_unref(upgraded->cases);
    g_free(upgraded);
}

/* The reading of one failure's kept files. */
typedef struct {
    Store *store;
    const LogFormats *formats;
    LogScan *scan;
    GByteArray *tail; /* Of the log. NULL while a crash file is read. */
} Rereading;

static bool read_piece(const void *piece, size_t size, void *data, G_GNUC_UNUSED GError **error)
{
    const Rereading *rereading = data;
    GByteArray *tail = rereading->tail;
    log_scan_feed(rereading->scan, piece, size);
    if (tail && g_byte_array_append(tail, piece, size)->len > 2 * KEPT_TAIL)
        g_byte_array_remove_range(tail, 0, tail->len - KEPT_TAIL);
    return true;
}

/* Scans FAILURE's files of one KIND into FOUND. There are none for one case among many in a run. */
static void scan_files(Txn *txn, Rereading rereading, int64_t failure, ArtifactKind kind,
                       Evidence *found)
{
    Rows *files = txn_rows(txn,
                           "SELECT a.hash FROM failures f JOIN runs r ON r.id = f.run_id"
                           " JOIN evidence e ON e.id = evidence_id JOIN artifacts a USING (run_id)"
                           " WHERE f.id = ? AND a.kind = ?"
                           " AND (case_name IS NULL OR json_extract(e.json, '$.reason') = r.reason)"
                           " ORDER BY a.name",
                           failure, kind);
    while (rows_next(files)) {
        Hash hash;
        hash_parse(rows_text(files, 0), &hash);
        rereading.scan = log_scan_new(rereading.formats, found);
        blobs_stream(store_blobs(rereading.store), &hash, read_piece, &rereading, NULL);
        log_scan_finish(rereading.scan);
    }
}

/* SUITE is their test. An import may not name it, so each case is signed both with and without. */
static void sign_cases(const LogFormats *formats, const GByteArray *log, const char *suite,
                       GPtrArray *signatures)
{
    g_autoptr(Results) results = log_cases_read((const char *)log->data, log->len, -1);
    g_autoptr(GPtrArray) cases =
        results ? failed_cases_examine(formats, results) : g_ptr_array_new();
    each_in (Evidence, evidence, cases) {
        g_ptr_array_add(signatures, signature_new(evidence));
        if (!evidence->suite)
            continue;
        g_free(evidence->suite);
        evidence->suite = g_strdup(suite);
        g_ptr_array_add(signatures, signature_new(evidence));
    }
}

/* Gives EVIDENCE what today's readers find in the kept files. False if those are gone. */
static bool reread(Txn *txn, Rereading rereading, Evidence *evidence, UpgradedFailure *upgraded)
{
    g_autoptr(Evidence) found = evidence_new();
    g_autoptr(GByteArray) log = rereading.tail = g_byte_array_new();
    found->known = RUN_KNOWN_FAILED;
    scan_files(txn, rereading, upgraded->failure, ARTIFACT_LOG, found);
    if (!log->len)
        return false;
    rereading.tail = NULL;
    scan_files(txn, rereading, upgraded->failure, ARTIFACT_CRASH_FILE, found);

    /* A format from farm.toml reads a log as it always did. */
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    if (found->findings->len && (!cause || log_formats_has(rereading.formats, cause->format))) {
        g_ptr_array_unref(evidence->findings);
        evidence->findings = g_ptr_array_ref(found->findings);
    }
    if (!evidence->error_line)
        evidence->error_line = error_line_find((const char *)log->data, log->len);
    sign_cases(rereading.formats, log, evidence->test, upgraded->cases);
    return true;
}

/* NULL if FAILURE is gone. */
static UpgradedFailure *sign_again(Txn *txn, Rereading rereading, int64_t failure)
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
        return NULL;
    UpgradedFailure *upgraded = g_new(UpgradedFailure, 1);
    *upgraded = (UpgradedFailure){.failure = failure, .cases = list_new(signature_free)};
    bool is_reread = reread(txn, rereading, evidence, upgraded);
    upgraded->signature = signature_new(evidence);
    upgraded->reread = is_reread ? g_steal_pointer(&evidence) : NULL;
    if (!upgraded->signature)
        g_clear_pointer(&upgraded, upgraded_failure_free);
    return upgraded;
}

static int64_t find_signature(Txn *txn, const Signature *signature)
{
    return txn_int(txn, "SELECT id FROM signatures WHERE key = ?", signature_key(signature));
}

/* The first new signature takes over the row of the OLD one, since edits name it by its id. */
static void take_over_row(Txn *txn, int64_t old, const GPtrArray *results)
{
    const Signature *heir = NULL;
    each_in (const UpgradedFailure, upgraded, results) {
        int64_t holder = find_signature(txn, upgraded->signature);
        bool is_pinned =
            txn_int(txn, "SELECT count(*) FROM pins WHERE failure_id = ?", upgraded->failure);
        if (holder == old || (!holder && !heir && !is_pinned))
            heir = upgraded->signature;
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
static void save_upgraded(Txn *txn, const UpgradedFailure *upgraded)
{
    ClusterId home = txn_int(txn,
                             "SELECT coalesce(p.home, s.home) FROM failures f"
                             " JOIN signatures s ON s.id = signature_id"
                             " LEFT JOIN pins p ON p.failure_id = f.id WHERE f.id = ?",
                             upgraded->failure);
    if (!home)
        return; /* It was deleted meanwhile. */
    int64_t signature = find_signature(txn, upgraded->signature)
                            ?: cluster_save_signature(txn, upgraded->signature, home);
    txn_run(txn,
            "INSERT OR IGNORE INTO pins SELECT ?1, ?2 FROM signatures WHERE id = ?3 AND home != ?2",
            upgraded->failure, home, signature);
    txn_run(txn, "UPDATE failures SET signature_id = ?2 WHERE id = ?1 AND signature_id != ?2",
            upgraded->failure, signature);
    /* With no detail, a case does not give its title to a cluster that holds others too. */
    each_in (const Signature, of_case, upgraded->cases)
        if (!find_signature(txn, of_case))
            txn_run(txn, "UPDATE signatures SET detail = 0 WHERE id = ?",
                    cluster_save_signature(txn, of_case, home));
    if (upgraded->reread)
        txn_run(txn, "UPDATE failures SET evidence_id = ? WHERE id = ?",
                cluster_save_evidence(txn, upgraded->reread), upgraded->failure);
}

static bool upgrade_signature(Store *store, const LogFormats *formats, int64_t old, GError **error)
{
    g_autoptr(GPtrArray) results = list_new(upgraded_failure_free);
    Txn *txn = txn_read(store);
    g_autoptr(GArray) failures =
        txn_ints(txn,
                 "SELECT id FROM failures WHERE signature_id = ?1 AND cluster_id IN (SELECT"
                 " cluster_id FROM sightings WHERE signature_id = ?1) ORDER BY id DESC",
                 old);
    for (guint i = 0; i < failures->len; i++) {
        UpgradedFailure *upgraded = sign_again(txn, (Rereading){.store = store, .formats = formats},
                                               g_array_index(failures, int64_t, i));
        if (upgraded)
            g_ptr_array_add(results, upgraded);
    }
    if (!txn_end(txn, error))
        return false;

    txn = txn_write(store);
    if (txn_int(txn, "SELECT version < ? FROM signatures WHERE id = ?", SIGNATURE_VERSION, old)) {
        take_over_row(txn, old, results);
        each_in (const UpgradedFailure, upgraded, results)
            save_upgraded(txn, upgraded);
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
