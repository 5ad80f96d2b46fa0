#include "web/downloads.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "controller/report/log/stream.h"
#include "controller/report/rates/export.h"
#include "controller/store/builds.h"
#include "controller/store/runs.h"

/* HOW is "inline" for what a browser may show, and otherwise "attachment". */
static void name_reply(Request *request, const char *how, const char *name)
{
    g_autofree char *safe =
        g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-", '_');
    g_autofree char *disposition = g_strdup_printf("%s; filename=\"%s\"", how, safe);
    reply_header(request, "Content-Disposition", disposition);
}

bool downloads_send_rates(Request *request, const ViewArgs *args, GError **error)
{
    ViewArgs for_csv = *args;
    for_csv.as_json = true;
    for_csv.rows_only = true;
    g_autoptr(RateTable) table = rates_view_table(&for_csv, &(int64_t){0}, error);
    if (!table)
        return false;
    g_autofree char *csv = rates_csv(table);
    reply_bytes(request, HTTP_OK, "text/csv; charset=utf-8", csv, strlen(csv));
    name_reply(request, "attachment", "rates.csv");
    return true;
}

static bool write_piece(const void *piece, size_t size, void *fd, GError **error)
{
    return files_write_all(*(int *)fd, piece, size) || error_errno(error, "cannot unpack the file");
}

/* A log is made readable. Any other file goes byte for byte. */
static bool send_text(Request *request, Store *store, const Hash *hash, bool is_log,
                      const char *name, GError **error)
{
    g_auto(Fd) fd = files_temporary(store_state(store), error);
    if (fd < 0 ||
        !(is_log ? log_stream : blobs_stream)(store_blobs(store), hash, write_piece, &fd, error))
        return false;
    reply_file(request, "text/plain; charset=utf-8", g_steal_fd(&fd));
    name_reply(request, "inline", name);
    return true;
}

bool downloads_send_run_file(Request *request, Store *store, RunId run, int64_t number,
                             GError **error)
{
    g_autoptr(GPtrArray) files = store_artifacts(store, run, error);
    if (!files)
        return false;
    if (number < 1 || number > files->len)
        return error_set(error, ERROR_NOT_FOUND, "no such file is kept of that run");
    const StoredArtifact *file = files->pdata[number - 1];
    g_autofree char *base = g_path_get_basename(file->name);
    g_autofree char *path = blobs_path(store_blobs(store), &file->hash);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return error_set(error, ERROR_NOT_FOUND, "%s is no longer kept", base);

    if (file->kind == ARTIFACT_LOG || file->kind == ARTIFACT_CRASH_FILE) {
        g_autofree char *name = g_strdup_printf("run-%" G_GINT64_FORMAT "-%s", run, base);
        return send_text(request, store, &file->hash, file->kind == ARTIFACT_LOG, name, error);
    }
    /* Cores are mostly zeros, so all but text goes as it is stored. */
    g_autofree char *name = g_strconcat(base, ".zst", NULL);
    reply_file(request, "application/zstd", g_steal_fd(&fd));
    name_reply(request, "attachment", name);
    return true;
}

bool downloads_send_build_log(Request *request, Store *store, int64_t build, GError **error)
{
    Hash log;
    g_autofree char *name = g_strdup_printf("build-%" G_GINT64_FORMAT ".log", build);
    return store_build_log(store, build, &log, error) &&
           send_text(request, store, &log, true, name, error);
}
