#include "workers/remote/upload.h"

#include "base/blobs.h"
#include "base/error.h"
#include "base/files.h"
#include "base/list.h"

static bool upload(ControllerClient *client, int64_t run, const Artifact *artifact,
                   const char *scratch, Cancel *cancel, GError **error)
{
    Hash hash;
    if (!blobs_put_fd(scratch, artifact->fd, &hash, error))
        return false;

    g_autofree char *path = blobs_path(scratch, &hash);
    g_autofree char *query =
        wire_artifact_query(&(WireArtifact){run, artifact->kind, hash, artifact->name});
    /* The controller often has a binary already, so that is first offered with no body. */
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    g_autoptr(json_t) answer =
        artifact->kind == ARTIFACT_EXE || artifact->kind == ARTIFACT_LIBRARY
            ? client_call(client, &(ClientCall){.path = query, .body = nothing}, cancel, NULL)
            : NULL;
    bool sent = answer || client_send_file(client, query, path, cancel, error);
    files_remove(path, NULL);
    return sent;
}

bool upload_artifacts(ControllerClient *client, int64_t run, Keep keep, const RunReport *report,
                      const char *scratch, Cancel *cancel, GError **error)
{
    g_autoptr(GPtrArray) wanted = run_report_artifacts_to_keep(report, keep);
    each_in (const Artifact, artifact, wanted) {
        if (!upload(client, run, artifact, scratch, cancel, error))
            return false;
    }
    return true;
}
