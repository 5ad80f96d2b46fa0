/* The files that are kept of runs. */
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/blobs.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/store/known.h"
#include "controller/store/runs.h"
#include "controller/store/txn.h"
#include "controller/store/upkeep.h"

static bool add_artifact_row(Store *store, RunId run, const StoredArtifact *artifact,
                             GError **error)
{
    Txn *txn = txn_write(store);
    bool added = txn_run(
        txn, "INSERT OR IGNORE INTO artifacts SELECT id, ?2, ?3, ?4, ?5 FROM runs WHERE id = ?1",
        run, artifact->kind, artifact->name, artifact->hash.hex, artifact->size);
    return txn_end(txn, error) &&
           (!added || artifact->kind != ARTIFACT_LOG || store_known_check_run(store, run, error));
}

static bool keep_artifact(Store *store, RunId run, const Artifact *artifact, GError **error)
{
    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(store);
    struct stat status;

    if (fstat(artifact->fd, &status) < 0)
        return error_errno(error, "cannot read %s", artifact->name);
    StoredArtifact stored = {artifact->kind, artifact->name, .size = status.st_size};
    return blobs_put_fd(store_blobs(store), artifact->fd, &stored.hash, error) &&
           add_artifact_row(store, run, &stored, error);
}

/* Whether the file would fit if the disk held only the farm's files. If not, waiting for room is of
 * no use. */
static bool could_fit(const Store *store, const Artifact *artifact)
{
    struct statvfs disk;
    struct stat status;

    return statvfs(store_state(store), &disk) == 0 && fstat(artifact->fd, &status) == 0 &&
           status.st_blocks * S_BLKSIZE + files_disk_use(store_state(store)) <
               (int64_t)(disk.f_blocks * disk.f_frsize) / 4 * 3;
}

/* It may be the only core of a failure that took days. */
static bool keep_when_there_is_room(Store *store, RunId run, const Artifact *artifact,
                                    Cancel *wait_for_room, GError **error)
{
    for (Micros pause = SECOND;; pause = MIN(2 * pause, 30 * SECOND)) {
        g_autoptr(GError) cause = NULL;
        if (keep_artifact(store, run, artifact, &cause))
            return true;
        bool waits = wait_for_room && error_is(cause, ERROR_NO_SPACE) && could_fit(store, artifact);
        if (waits && pause == SECOND)
            log_notice("The disk that holds %s is full: paused until there is room for %s",
                       store_state(store), artifact->name);
        if (!waits || !cancel_sleep(wait_for_room, pause)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

bool store_keep_artifacts(Store *store, RunId run, const RunReport *report, Keep keep,
                          Cancel *wait_for_room, GError **error)
{
    g_autoptr(GPtrArray) kept = run_report_artifacts_to_keep(report, keep);

    each_in (const Artifact, artifact, kept)
        if (!keep_when_there_is_room(store, run, artifact, wait_for_room, error))
            return false;
    return true;
}

bool store_keep_packed(Store *store, RunId run, StoredArtifact *artifact, GBytes *packed,
                       GError **error)
{
    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(store);
    const char *blobs = store_blobs(store);

    return (!g_bytes_get_size(packed) || blobs_put_packed(blobs, &artifact->hash, packed, error)) &&
           (artifact->size = blobs_measure(blobs, &artifact->hash, error)) >= 0 &&
           add_artifact_row(store, run, artifact, error);
}

static void stored_artifact_free(StoredArtifact *artifact)
{
    g_free(artifact->name);
    g_free(artifact);
}

GPtrArray *store_artifacts(Store *store, RunId run, GError **error)
{
    g_autoptr(GPtrArray) artifacts = list_new(stored_artifact_free);
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn, "SELECT kind, name, hash, size FROM artifacts WHERE run_id = ?", run);

    while (rows_next(rows)) {
        StoredArtifact *artifact = g_new0(StoredArtifact, 1);
        artifact->kind = (ArtifactKind)rows_int(rows, 0);
        artifact->name = g_strdup(rows_text(rows, 1));
        hash_parse(rows_text(rows, 2), &artifact->hash);
        artifact->size = rows_int(rows, 3);
        g_ptr_array_add(artifacts, artifact);
    }
    return txn_end(txn, error) ? g_steal_pointer(&artifacts) : NULL;
}
