#include "controller/store/clusters.h"
#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/store/cluster_search.h"

typedef struct {
    ClusterState state; /* CLUSTER_STATE_COUNT for any. */
    Arch arch;          /* ARCH_COUNT for any. */
    GHashTable *found;  /* By the search; NULL if there is none. */
    Micros since;
} ClusterFilter;

static bool passes(const ClusterSummary *cluster, const ClusterFilter *filter)
{
    return (filter->state == CLUSTER_STATE_COUNT || cluster->state == filter->state) &&
           (filter->arch == ARCH_COUNT || cluster->archs >> filter->arch & 1) &&
           (!filter->found ||
            g_hash_table_contains(filter->found, GSIZE_TO_POINTER(cluster->id))) &&
           cluster->last_seen >= filter->since;
}

static void print_clusters(const GPtrArray *clusters, size_t total)
{
    if (!clusters->len) {
        print_line(total
                       ? "No cluster is like that."
                       : "No failures yet. `farm run`, `farm hunt` and `farm import` record them.");
        return;
    }
    Table *table = table_new(">Id\t>Failures\tLast seen\tState\tOn\tTitle");
    each_in (const ClusterSummary, cluster, clusters) {
        g_autofree char *last = clock_format(cluster->last_seen);
        g_autofree char *names = arch_list(cluster->archs, " ");
        table_add(table, units_id(cluster->id).text, units_count(cluster->count).text, last,
                  cluster_state_name(cluster->state),
                  cluster->archs == ARCHS_ALL ? "all four" : names, cluster->title);
    }
    table_print(table);
}

static ExitStatus clusters(Cli *cli, GError **error)
{
    g_autofree char *state_text = NULL, *arch_text = NULL, *since_text = NULL;
    const GOptionEntry options[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &state_text,
         "Only those that are open, known, ignored or fixed", "STATE"},
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch_text, "Only those seen on this", "ARCH"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since_text, "Only those seen in the last", "TIME"},
        {0},
    };
    Arch arch = ARCH_COUNT;
    ClusterState state = CLUSTER_STATE_COUNT;
    Micros since = 0;
    if (!cli_parse(cli, options, 0, 1, error) || !cli_time("--since", since_text, &since, error) ||
        (arch_text && !arch_parse(arch_text, &arch, error)) ||
        (state_text && !cluster_state_parse(state_text, &state, error)))
        return EXIT_USAGE;

    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(GPtrArray) all = store ? store_clusters(store, error) : NULL;
    if (!all)
        return EXIT_TROUBLE;
    const char *words = cli_arguments(cli)[0];
    g_autoptr(GHashTable) found = words ? store_search_clusters(store, words, error) : NULL;
    if (words && !found)
        return EXIT_TROUBLE;
    ClusterFilter filter = {state, arch, found, since ? clock_wall() - since : G_MININT64};
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    each_in (ClusterSummary, cluster, all)
        if (passes(cluster, &filter))
            g_ptr_array_add(chosen, cluster);

    if (cli_wants_json(cli))
        print_struct_list(&cluster_summary_type, chosen);
    else
        print_clusters(chosen, all->len);
    return EXIT_DONE;
}

COMMAND(clusters, .name = "clusters", .group = GROUP_LOOK, .arguments = "[WORDS]",
        .summary = "List the bugs seen, most frequent first",
        .examples = "farm clusters\nfarm clusters --state open --since 1d\nfarm clusters gc_",
        .run = clusters);
