#include "cli/editing.h"

#include "base/units.h"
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

void editing_print(const ClusterEdit *edit)
{
    UnitText id = units_id(edit->id);
    if (edit->undone)
        print_line("Undid edit %s, which %s.", id.text, edit->text);
    else
        print_line("%c%s. `farm undo %s` takes it back.", g_ascii_toupper(*edit->text),
                   edit->text + 1, id.text);
}

ExitStatus editing_report(const Cli *cli, ClusterEdit *edit)
{
    g_autoptr(ClusterEdit) taken = edit;
    if (!taken)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_struct(&cluster_edit_type, taken);
    else
        editing_print(taken);
    return EXIT_DONE;
}
