#include "controller/report/rates/rates.h"

#include <stdio.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "cli/print_rates.h"
#include "controller/report/rates/export.h"

enum {
    TABLE_ROWS = 30
};

/* In the order of rate_query_options. */
static const struct {
    const char *argument;
    const char *help;
} option_help[] = {
    {"WHAT", "Group by test, arch, config, flavour, cell, commit, day or worker, or several"},
    {"GLOB", "Only these tests"},
    {"A", "Only these architectures"},
    {"C", "Only these configs"},
    {"F", "Only these flavours"},
    {"SHA", "Only these commits"},
    {"NAME", "Only these workers"},
    {"WHEN", "From this day on: 2027-01-31, or 7d for a week ago"},
    {"WHEN", "Up to and including this day"},
    {"CLUSTER", "Count only its failures, in the tests where it came"},
    {"N", "At most N rows; 0 for all (a table has 30)"},
    {"ORDER", "Sort by rate, failed, runs or name"},
};

typedef struct {
    GStrv values[G_N_ELEMENTS(option_help)];
    gboolean csv;
} RatesOptions;

static void options_clear(RatesOptions *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(option_help); i++)
        g_strfreev(options->values[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RatesOptions, options_clear)

static bool parse(Cli *cli, RatesOptions *options, GError **error)
{
    GOptionEntry entries[G_N_ELEMENTS(option_help) + 2] = {
        [G_N_ELEMENTS(option_help)] = {"csv", 0, 0, G_OPTION_ARG_NONE, &options->csv, "Print CSV",
                                       NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(option_help); i++)
        entries[i] = (GOptionEntry){rate_query_options[i],
                                    0,
                                    0,
                                    G_OPTION_ARG_FILENAME_ARRAY,
                                    &options->values[i],
                                    option_help[i].help,
                                    option_help[i].argument};
    return cli_parse(cli, entries, 0, 0, error) &&
           (!options->csv || !cli_wants_json(cli) || error_usage(error, "choose --csv or --json"));
}

static bool read_query(const RatesOptions *options, Store *store, RateQuery *query, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(option_help); i++) {
        for (char **value = options->values[i]; value && *value; value++) {
            if (!rates_set_option(store, query, rate_query_options[i], *value, error)) {
                g_prefix_error(error, "--%s: ", rate_query_options[i]);
                return false;
            }
        }
    }
    query->by = query->by ? query->by : 1U << BY_TEST;
    return true;
}

static void print_sentences(const char *heading, GStrv sentences)
{
    if (*sentences)
        print_blank();
    if (*sentences && heading)
        print_heading("%s", heading);
    for (char **sentence = sentences; *sentence; sentence++)
        print_line("%s%s", heading ? "- " : "", *sentence);
}

static bool print_table(Store *store, RateQuery *query, GError **error)
{
    /* Asking for one row too many shows whether any are left out. */
    size_t limit = query->limit ? (size_t)query->limit++ : SIZE_MAX;
    g_autoptr(RateTable) table = rates_table(store, query, error);
    if (!table || !rates_add_trends(store, query, table, error))
        return false;

    if (!table->rows->len)
        print_line(
            "No runs match. Rates are of search runs on the branch, which `farm run` makes.");
    print_rate_rows(table->rows, table->by, limit, "--limit 0 shows all");
    if (table->rows->len && table->since)
        print_line("\nRuns from %s to %s, UTC.", table->since, table->until);
    print_sentences("Findings", table->findings);
    print_sentences(NULL, table->notes);
    return true;
}

static ExitStatus rates(Cli *cli, GError **error)
{
    g_auto(RatesOptions) options = {0};
    g_autoptr(Store) store = NULL;
    if (!parse(cli, &options, error) || !(store = cli_store(STORE_READ, error)))
        return EXIT_TROUBLE;
    bool table = !options.csv && !cli_wants_json(cli);
    g_auto(RateQuery) query = {.limit = table ? TABLE_ROWS : 0};
    if (!read_query(&options, store, &query, error))
        return EXIT_USAGE;
    if (table)
        return print_table(store, &query, error) ? EXIT_DONE : EXIT_TROUBLE;

    g_autofree char *text =
        (options.csv ? rates_export_csv : rates_export_json)(store, &query, error);
    if (text)
        fputs(text, stdout); /* It has no raw control characters. */
    return EXIT_DONE;
}

COMMAND(rates, .name = "rates", .group = GROUP_LOOK, .arguments = "",
        .summary = "Show failure rates, and what the data supports saying about them",
        .examples = "farm rates --by arch,config --since 7d\n"
                    "farm rates --cluster 12 --by commit\n"
                    "farm rates --by cell --test 'gc/*' --csv",
        .run = rates);
