#include "controller/store/clusters.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "cli/print_cluster.h"
#include "controller/store/edits.h"
#include "controller/store/recluster.h"

typedef struct {
    const char *state;
    const char *arch;
    const char *words;
    Micros since;
} Filter;

static bool passes(const json_t *cluster, const Filter *filter)
{
    g_auto(GStrv) archs = filter->arch ? json_to_strv(json_object_get(cluster, "archs")) : NULL;
    return (!filter->state ||
            !g_ascii_strcasecmp(json_get_text(cluster, "state"), filter->state)) &&
           (!archs || g_strv_contains((const char *const *)archs, filter->arch)) &&
           (!filter->words || strcasestr(json_get_text(cluster, "title"), filter->words)) &&
           json_get_int(cluster, "last_seen") >= filter->since;
}

static void print_clusters(const json_t *clusters, size_t total)
{
    if (!json_array_size(clusters)) {
        print_line(total
                       ? "No cluster is like that."
                       : "No failures yet. `farm run`, `farm hunt` and `farm import` record them.");
        return;
    }
    Table *table = table_new(">Id\t>Failures\tLast seen\tState\tOn\tTitle");
    size_t i;
    json_t *cluster;
    json_array_foreach (clusters, i, cluster) {
        const json_t *archs = json_object_get(cluster, "archs");
        g_autofree char *last = clock_format(json_get_int(cluster, "last_seen"));
        g_autofree char *names = print_join(archs, " ");
        table_add(table, json_get_text(cluster, "id"),
                  units_count(json_get_int(cluster, "count")).text, last,
                  json_get_text(cluster, "state"),
                  json_array_size(archs) == ARCH_COUNT ? "all four" : names,
                  json_get_text(cluster, "title"));
    }
    table_print(table);
}

static ExitStatus clusters(Cli *cli, GError **error)
{
    g_autofree char *state = NULL, *arch_text = NULL, *since_text = NULL;
    const GOptionEntry options[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &state,
         "Only those that are open, known, ignored or fixed", "STATE"},
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch_text, "Only those seen on this", "ARCH"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since_text, "Only those seen in the last", "TIME"},
        {0},
    };
    Arch arch = ARCH_COUNT;
    Micros since = 0;
    if (!cli_parse(cli, options, 0, 1, error) || !cli_time("--since", since_text, &since, error) ||
        (arch_text && !arch_parse(arch_text, &arch, error)) ||
        (state && !cluster_state_check(state, error)))
        return EXIT_USAGE;

    bool is_stale = false;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(json_t) all = store ? store_clusters(store, error) : NULL;
    if (!all || !store_signatures_stale(store, &is_stale, error))
        return EXIT_TROUBLE;
    Filter filter = {state, arch_text ? arch_name(arch) : NULL, cli_arguments(cli)[0],
                     since ? clock_wall() - since : G_MININT64};
    g_autoptr(json_t) chosen = json_array();
    for (size_t i = 0; i < json_array_size(all); i++)
        if (passes(json_array_get(all, i), &filter))
            json_array_append(chosen, json_array_get(all, i));

    if (is_stale)
        log_notice("These signatures are from another version; `farm recluster` makes them again.");
    if (cli_wants_json(cli))
        print_json(chosen);
    else
        print_clusters(chosen, json_array_size(all));
    return EXIT_DONE;
}

COMMAND(clusters, .name = "clusters", .group = GROUP_LOOK, .arguments = "[TEXT]",
        .summary = "List the bugs seen, most frequent first",
        .examples = "farm clusters\nfarm clusters --state open --since 1d\nfarm clusters gc_",
        .run = clusters);
