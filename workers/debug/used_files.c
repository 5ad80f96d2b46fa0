#include "workers/debug/used_files.h"

void used_files_add(GHashTable *files, const char *path, FileUse use)
{
    if (path && GPOINTER_TO_UINT(g_hash_table_lookup(files, path)) < use)
        g_hash_table_insert(files, g_strdup(path), GUINT_TO_POINTER(use));
}

GHashTable *used_files_find(const RecordedRun *run, const char *scratch, Cancel *cancel,
                            GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Debuggee) debuggee = debuggee_new(run->spec, scratch, cancel, error);
    const DebugOrders first = {.goal = POSITION_NEVER,
                               .instructions = run->trace->summary.instructions + 1,
                               .reports_files = true};

    if (!debuggee || !debuggee_restart(debuggee, 0, error))
        return NULL;
    const DebugStop *stop = debuggee_stop(debuggee);
    for (const DebugOrders *orders = &first; stop->reason != STOP_GONE && stop->reason != STOP_HUNG;
         orders = NULL) {
        if (!debuggee_go(debuggee, orders, error))
            return NULL;
        g_autofree char *path =
            stop->reason == STOP_FILE ? debuggee_ask_text(debuggee, REQUEST_FILE) : NULL;
        used_files_add(files, path, stop->detail == FILE_OPENED ? FILE_OPENED : FILE_SEEN);
    }
    return g_steal_pointer(&files);
}
