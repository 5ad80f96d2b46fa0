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
    g_autofree char *name = g_uri_escape_string(artifact->name, NULL, FALSE);
    g_autofree char *what =
        g_strdup_printf("artifact?run=%" G_GINT64_FORMAT "&kind=%d&hash=%s&name=%s", run,
                        artifact->kind, hash.hex, name);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    g_autoptr(json_t) answer =
        artifact->kind == ARTIFACT_EXE || artifact->kind == ARTIFACT_LIBRARY
            ? client_call(client, &(ClientCall){.what = what, .body = nothing}, cancel, NULL)
            : NULL;
    if (!answer)
        answer = client_send_file(client, what, path, cancel, error);
    files_remove(path, NULL);
    return answer != NULL;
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
