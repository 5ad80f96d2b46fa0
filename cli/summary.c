#include "cli/summary.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"

enum {
    MOST_REASONS_SHOWN = 20,
    MOST_CELLS_SHOWN = 4,
};

static void print_clusters(const json_t *clusters)
{
    if (!json_array_size(clusters))
        return;
    Table *table = table_new(">ID\t>FAILURES\t\tTITLE");
    for (size_t i = 0; i < json_array_size(clusters); i++) {
        const json_t *cluster = json_array_get(clusters, i);
        table_add(table, json_get_text(cluster, "id"),
                  units_count(json_get_int(cluster, "count")).text,
                  json_is_true(json_object_get(cluster, "new")) ? "new" : "",
                  json_get_text(cluster, "title"));
    }
    print_blank();
    table_print(table);
    const char *first = json_get_text(json_array_get(clusters, 0), "id");
    print_line("\n`farm show %s` gives the stacks; `farm repro %s` makes it happen again.", first,
               first);
}

static void print_untested(const json_t *reasons)
{
    for (size_t i = 0; i < MIN(json_array_size(reasons), MOST_REASONS_SHOWN); i++) {
        const json_t *reason = json_array_get(reasons, i);
        const json_t *cells = json_object_get(reason, "cells");

        print_heading("\nNot tested (%s): %s", json_get_text(reason, "outcome"),
                      json_get_text(reason, "reason"));
        for (size_t j = 0; j < MIN(json_array_size(cells), MOST_CELLS_SHOWN); j++)
            print_line("  %s", json_string_value(json_array_get(cells, j)));
        if (json_array_size(cells) > MOST_CELLS_SHOWN)
            print_line("  and %zu more", json_array_size(cells) - MOST_CELLS_SHOWN);
    }
    if (json_array_size(reasons) > MOST_REASONS_SHOWN)
        print_line("\n--json lists %zu more reasons.",
                   json_array_size(reasons) - MOST_REASONS_SHOWN);
}

static void print_counts(const Summary *summary)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s run%s in %s: %s passed, %s failed", units_count(summary->runs).text,
                    text_plural(summary->runs), units_time(summary_elapsed(summary)).text,
                    units_count(summary->passed).text, units_count(summary->failed).text);
    if (summary->excused)
        g_string_append_printf(line, " (%s in quarantine)", units_count(summary->excused).text);
    if (summary->skipped)
        g_string_append_printf(line, ", %s skipped", units_count(summary->skipped).text);
    if (summary->infra_errors)
        g_string_append_printf(line, ", %s infra error%s", units_count(summary->infra_errors).text,
                               text_plural(summary->infra_errors));
    print_heading("%s", line->str);
}

ExitStatus cli_summary(const Cli *cli, const Summary *summary, GError **error)
{
    g_autoptr(json_t) json = summary_to_json(summary, error);
    if (!json)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        print_json(json);
    } else {
        print_counts(summary);
        print_untested(json_object_get(json, "not_tested"));
        print_clusters(json_object_get(json, "clusters"));
    }
    if (!summary->passed && !summary->failed)
        error_fail(error, "no run really tested anything");
    return summary->failed > summary->excused ? EXIT_TEST_FAILED : EXIT_DONE;
}
