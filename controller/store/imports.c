/* Waiting for the disk is most of an import, so a batch's logs are written side by side, and its
 * facts in one transaction. */
#include "controller/store/imports.h"

#include <sys/stat.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/list.h"
#include "controller/store/known.h"
#include "controller/store/names.h"
#include "controller/store/txn.h"
#include "controller/store/upkeep.h"

enum {
    WRITERS = 16
};

typedef struct {
    const Artifact *file; /* NULL if there is none to keep. */
    Hash hash;
    int64_t size;
    RunId run;
    GError *error;
} ImportedLog;

static void write_log(void *item, void *store)
{
    ImportedLog *log = item;
    struct stat status;
    if (fstat(log->file->fd, &status) < 0) {
        error_format_errno(&log->error, "cannot read %s", log->file->name);
        return;
    }
    log->size = status.st_size;
    blobs_put_fd(store_blobs(store), log->file->fd, &log->hash, &log->error);
}

static bool write_logs(Store *store, const GPtrArray *runs, ImportedLog *logs, GError **error)
{
    Txn *txn = txn_read(store);
    for (guint i = 0; i < runs->len; i++) {
        const ImportedRun *run = runs->pdata[i];
        const GPtrArray *files = run->record.report->artifacts;
        if (files->len &&
            !txn_int(txn, "SELECT 1 FROM imports WHERE key = ?", (const char *)run->key.hex))
            logs[i].file = files->pdata[0];
    }
    if (!txn_end(txn, error))
        return false;

    GThreadPool *writers = g_thread_pool_new(write_log, store, WRITERS, FALSE, NULL);
    for (guint i = 0; i < runs->len; i++)
        if (logs[i].file)
            g_thread_pool_push(writers, &logs[i], NULL);
    g_thread_pool_free(writers, FALSE, TRUE);
    bool written = true;
    for (guint i = 0; i < runs->len; i++) {
        if (logs[i].error) {
            g_propagate_error(written ? error : NULL, logs[i].error);
            written = false;
        }
    }
    return written;
}

static void add_log_row(Txn *txn, RunId run, ImportedLog *log)
{
    log->run = run;
    txn_run(txn, "INSERT INTO artifacts VALUES (?, ?, ?, ?, ?)", run, ARTIFACT_LOG, log->file->name,
            (const char *)log->hash.hex, log->size);
}

static bool write_facts(Store *store, const GPtrArray *runs, ImportedLog *logs, GArray *clusters,
                        GError **error)
{
    g_autoptr(GPtrArray) passes = g_ptr_array_new();
    Txn *txn = txn_write(store);
    for (guint i = 0; i < runs->len; i++) {
        ImportedRun *run = runs->pdata[i];
        RunRecord *record = &run->record;
        Recorded recorded = {.clusters = clusters};
        run->is_new =
            txn_run(txn, "INSERT OR IGNORE INTO imports VALUES (?)", (const char *)run->key.hex);
        if (!run->is_new)
            continue;
        record->cell =
            store_cell(store, record->test, record->arch, run->config, run->flavour, NULL);
        if (record->report->result.outcome == OUTCOME_PASS)
            g_ptr_array_add(passes, record);
        else if (store_record_facts(store, record, &recorded, NULL) && logs[i].file)
            add_log_row(txn, recorded.run, &logs[i]);
    }
    store_record_passes(store, passes, NULL);
    return txn_end(txn, error);
}

bool store_import(Store *store, const GPtrArray *runs, GArray *clusters, GError **error)
{
    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(store);
    g_autofree ImportedLog *logs = g_new0(ImportedLog, runs->len + 1);
    bool stored =
        write_logs(store, runs, logs, error) && write_facts(store, runs, logs, clusters, error);
    for (guint i = 0; stored && i < runs->len; i++)
        stored = !logs[i].run || store_known_check_run(store, logs[i].run, error);
    return stored;
}
