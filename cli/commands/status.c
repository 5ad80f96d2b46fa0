#include "controller/store/status.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/model/cluster.h"
#include "controller/run/activity.h"

static void print_totals(const StoreStatus *status)
{
    const RunCounts *counts = &status->counts;
    g_autofree char *runs = g_strdup_printf(
        "%s in %s cell%s: %s passed, %s failed, %s skipped, %s infra errors",
        units_count(counts->runs).text, units_count(status->cells).text, text_plural(status->cells),
        units_count(counts->passed).text, units_count(counts->failed).text,
        units_count(counts->skipped).text, units_count(counts->infra_errors).text);
    print_field("Runs", runs);
    if (status->follow_up_runs)
        print_field("Follow-up", units_count(status->follow_up_runs).text);
    print_field("CPU time", units_time((Micros)(status->cpu_seconds * SECOND)).text);

    g_autoptr(GString) clusters = g_string_new(NULL);
    each_in (const StateCount, each, status->states)
        g_string_append_printf(clusters, "%s%s %s", clusters->len ? ", " : "",
                               units_count(each->count).text, cluster_state_name(each->state));
    print_field("Clusters", clusters->len ? clusters->str : "none");

    if (status->commit)
        print_line("%-13s %.10s %s", "Commit", status->commit->sha, status->commit->subject ?: "");
    if (status->last_run)
        print_line("%-13s %s ago", "Last run",
                   units_time(MAX(clock_wall() - status->last_run, 0)).text);
}

static void print_text(const StoreStatus *status, const GPtrArray *running)
{
    if (!status->counts.runs && !running->len) {
        print_line("Nothing has run here yet. `farm run` or `farm hunt` starts.");
        return;
    }
    print_totals(status);
    if (!running->len)
        print_field("Running", "nothing");
    each_in (const ActivityNote, note, running)
        print_line("%-13s %s (pid %d), %s", "Running", note->command, note->pid, note->progress);
    if (!status->not_tested->len)
        return;

    Table *table = table_new(">CELLS\tSUCH AS\tNOT TESTED BECAUSE");
    each_in (const UntestedCells, untested, status->not_tested)
        table_add(table, units_count(untested->cells).text, untested->example, untested->reason);
    print_blank();
    table_print(table);
}

static void print_as_json(const StoreStatus *status, const GPtrArray *running)
{
    g_autoptr(json_t) json = struct_to_json(&store_status_type, status);
    json_t *clusters = json_object();
    each_in (const StateCount, each, status->states)
        json_object_set_new(clusters, cluster_state_name(each->state), json_integer(each->count));
    json_object_set_new(json, "clusters", clusters);
    json_object_set_new(json, "running", struct_list_to_json(&activity_note_type, running));
    print_json(json);
}

static ExitStatus status(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return EXIT_USAGE;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    g_autoptr(StoreStatus) totals = store ? store_status(store, error) : NULL;
    if (!totals)
        return EXIT_TROUBLE;

    g_autoptr(GPtrArray) running = activity_list(store_state(store));
    (cli_wants_json(cli) ? print_as_json : print_text)(totals, running);
    return EXIT_DONE;
}

COMMAND(status, .name = "status", .group = GROUP_LOOK, .arguments = "",
        .summary = "Show the totals, what is running and what is not being tested",
        .examples = "farm status\nfarm status --json", .run = status);
