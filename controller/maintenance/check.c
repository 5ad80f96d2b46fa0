#include "controller/maintenance/check.h"

#include "base/blobs.h"
#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/store/upkeep.h"

typedef struct {
    Store *store;
    CheckResult *result;
    GArray *lost; /* Hash */
    Cancel *cancel;
} BlobCheck;

void check_result_clear(CheckResult *result)
{
    g_clear_pointer(&result->problems, g_ptr_array_unref);
}

static bool ignore_piece(G_GNUC_UNUSED const void *piece, G_GNUC_UNUSED size_t size, void *cancel,
                         GError **error)
{
    return !cancel_is_set(cancel) || error_cancelled(error);
}

static bool check_blob(const Hash *hash, const char *what, void *data, GError **error)
{
    BlobCheck *check = data;
    g_autoptr(GError) fault = NULL;

    log_progress("Checking file %" G_GINT64_FORMAT, ++check->result->files);
    if (blobs_stream(store_blobs(check->store), hash, ignore_piece, check->cancel, &fault))
        return true;
    if (cancel_is_set(check->cancel))
        return error_cancelled(error);
    g_ptr_array_add(check->result->problems, g_strdup_printf("%s: %s", what, fault->message));
    g_array_append_val(check->lost, *hash);
    return true;
}

bool check_state(const char *state, bool repair, CheckResult *result, Cancel *cancel,
                 GError **error)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(Store) store = store_open(state, STORE_READ, &fault);

    *result = (CheckResult){.problems = list_new(g_free)};
    if (store)
        store_verify(store, result->problems, cancel, &fault);
    if (fault && !error_is(fault, ERROR_DAMAGED)) {
        g_propagate_error(error, g_steal_pointer(&fault));
        return false;
    }
    if (fault)
        g_ptr_array_add(result->problems, g_strndup(fault->message, strcspn(fault->message, ";")));
    result->database_damaged = result->problems->len;
    if (result->database_damaged)
        return true;

    G_GNUC_UNUSED g_auto(Fd) hold = store_hold_blobs(store);
    g_autoptr(GArray) lost = g_array_new(FALSE, FALSE, sizeof(Hash));
    if (!store_each_blob(store, check_blob, &(BlobCheck){store, result, lost, cancel}, error))
        return false;
    result->lost_files = lost->len;
    for (guint i = 0; repair && i < lost->len; i++) {
        const Hash *hash = &g_array_index(lost, Hash, i);
        g_autofree char *path = blobs_path(store_blobs(store), hash);
        if (!store_forget_blob(store, hash, error) || !files_remove(path, error))
            return false;
    }
    return true;
}
