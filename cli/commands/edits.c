#include "base/list.h"
#include "base/units.h"
#include "cli/editing.h"
#include "cli/print.h"

static void print_edits(const GPtrArray *edits)
{
    Table *table = table_new(">Edit\tWhen\tWhat\t");
    each_in (const ClusterEdit, edit, edits) {
        g_autofree char *time = clock_format(edit->time);
        table_add(table, units_id(edit->id).text, time, edit->text, edit->undone ? "undone" : NULL);
    }
    table_print(table);
}

static ExitStatus run_edits(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 1, error))
        return EXIT_USAGE;
    const char *id = cli_arguments(cli)[0];
    ClusterId cluster = 0;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (!store || (id && !store_cluster_find(store, id, &cluster, error)))
        return EXIT_TROUBLE;
    g_autoptr(GPtrArray) edits = store_edits(store, cluster, error);
    if (!edits)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_struct_list(&cluster_edit_type, edits);
    else if (edits->len)
        print_edits(edits);
    else
        print_line("No edits yet.");
    return EXIT_DONE;
}

COMMAND(edits, .name = "edits", .group = GROUP_EDIT, .arguments = "[CLUSTER]",
        .summary = "List the edits made to clusters, newest first",
        .examples = "farm edits\n"
                    "farm edits 3",
        .run = run_edits);
