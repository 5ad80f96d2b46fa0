#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/store/history.h"

static UnitText count_of(const json_t *object, const char *key)
{
    return units_count(json_get_int(object, key));
}

static void print_totals(const json_t *status)
{
    g_autofree char *runs =
        g_strdup_printf("%s in %s cell%s: %s passed, %s failed, %s skipped, %s infra errors",
                        count_of(status, "runs").text, count_of(status, "cells").text,
                        text_plural(json_get_int(status, "cells")), count_of(status, "passed").text,
                        count_of(status, "failed").text, count_of(status, "skipped").text,
                        count_of(status, "infra_errors").text);
    print_field("Runs", runs);
    if (json_get_int(status, "follow_up_runs"))
        print_field("Follow-up", count_of(status, "follow_up_runs").text);
    print_field(
        "CPU time",
        units_time((Micros)(json_number_value(json_object_get(status, "cpu_seconds")) * SECOND))
            .text);

    g_autoptr(GString) clusters = g_string_new(NULL);
    const char *state = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(status, "clusters"), state, count)
        g_string_append_printf(clusters, "%s%s %s", clusters->len ? ", " : "",
                               units_count(json_integer_value(count)).text, state);
    print_field("Clusters", clusters->len ? clusters->str : "none");

    const json_t *commit = json_object_get(status, "commit");
    if (json_is_object(commit))
        print_line("%-13s %.10s %s", "Commit", json_get_text(commit, "sha"),
                   json_get_text(commit, "subject") ?: "");
    if (json_get_int(status, "last_run"))
        print_line("%-13s %s ago", "Last run",
                   units_time(MAX(clock_wall() - json_get_int(status, "last_run"), 0)).text);
}

static void print_status(const json_t *status)
{
    const json_t *running = json_object_get(status, "running");
    const json_t *untested = json_object_get(status, "not_tested");
    size_t i = 0;
    const json_t *item = NULL;

    if (!json_get_int(status, "runs") && !json_array_size(running)) {
        print_line("Nothing has run here yet. `farm run` or `farm hunt` starts.");
        return;
    }
    print_totals(status);
    if (!json_array_size(running))
        print_field("Running", "nothing");
    json_array_foreach (running, i, item)
        print_line("%-13s %s (pid %d), %s", "Running", json_get_text(item, "command"),
                   (int)json_get_int(item, "pid"), json_get_text(item, "progress"));
    if (!json_array_size(untested))
        return;

    Table *table = table_new(">CELLS\tSUCH AS\tNOT TESTED BECAUSE");
    json_array_foreach (untested, i, item)
        table_add(table, count_of(item, "cells").text, json_get_text(item, "example"),
                  json_get_text(item, "reason"));
    print_blank();
    table_print(table);
}

static ExitStatus status(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(json_t) json = store ? store_status(store, error) : NULL;
    if (!json)
        return EXIT_TROUBLE;

    json_object_set_new(json, "running", activity_list(store_state(store)));
    (cli_wants_json(cli) ? print_json : print_status)(json);
    return EXIT_DONE;
}

COMMAND(status, .name = "status", .group = GROUP_LOOK, .arguments = "",
        .summary = "Show the totals, what is running and what is not being tested",
        .examples = "farm status\nfarm status --json", .run = status);
