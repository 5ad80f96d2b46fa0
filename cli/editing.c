#include "cli/editing.h"

#include "cli/print.h"

ExitStatus editing_set(Cli *cli, ClusterField field, GError **error)
{
    if (!cli_parse(cli, NULL, 2, CLI_ANY, error))
        return EXIT_USAGE;
    ClusterId cluster = 0;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (!store || !store_cluster_find(store, cli_arguments(cli)[0], &cluster, error))
        return EXIT_TROUBLE;
    g_autofree char *value = g_strjoinv(" ", cli_arguments(cli) + 1);
    return editing_report(cli, store_edit_set(store, cluster, field, value, error));
}

static void print_record(const json_t *record)
{
    const char *id = json_get_text(record, "id"), *text = json_get_text(record, "text");
    if (json_get_bool(record, "undone"))
        print_line("Undid edit %s, which %s.", id, text);
    else
        print_line("%c%s. `farm undo %s` takes it back.", g_ascii_toupper(*text), text + 1, id);
}

ExitStatus editing_report(const Cli *cli, json_t *records)
{
    g_autoptr(json_t) taken = records;
    if (!taken)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_json(taken);
    else if (json_is_object(taken))
        print_record(taken);
    else
        for (size_t i = 0; i < json_array_size(taken); i++)
            print_record(json_array_get(taken, i));
    return EXIT_DONE;
}
