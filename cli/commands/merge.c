#include "cli/editing.h"
#include "cli/print.h"
#include "controller/report/rates/review.h"

static ExitStatus run_merge(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 2, CLI_ANY, error))
        return EXIT_USAGE;
    char **ids = cli_arguments(cli);
    guint count = g_strv_length(ids);
    g_autofree ClusterId *clusters = g_new0(ClusterId, count);
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    for (guint i = 0; i < count; i++) {
        if (!store || !store_cluster_find(store, ids[i], &clusters[i], error))
            return EXIT_TROUBLE;
        for (guint j = 0; j < i; j++) {
            if (clusters[i] == clusters[j]) {
                error_usage(error, "%s and %s are one cluster already", ids[j], ids[i]);
                return EXIT_USAGE;
            }
        }
    }

    g_autoptr(GPtrArray) edits = struct_list_new(&cluster_edit_type);
    for (guint i = 1; i < count; i++) {
        ClusterEdit *edit = store_edit_merge(store, clusters[i], clusters[0], error);
        if (!edit)
            return EXIT_TROUBLE;
        g_ptr_array_add(edits, edit);
        if (!cli_wants_json(cli))
            editing_print(edit);
    }
    rates_review_after_edit(store);
    if (cli_wants_json(cli))
        print_struct_list(&cluster_edit_type, edits);
    return EXIT_DONE;
}

COMMAND(merge, .name = "merge", .group = GROUP_EDIT, .arguments = "INTO CLUSTER...",
        .summary = "Merge clusters into the first one named", .examples = "farm merge 3 7 12",
        .run = run_merge);
