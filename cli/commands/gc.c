#include "controller/maintenance/gc.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"

static void print_result(const GcResult *result, bool dry_run)
{
    Table *table = table_new(dry_run ? ">WOULD GO\t" : ">GONE\t");
    table_add(table, units_count(result->passes).text, "rows of passes, which stay in the counts");
    table_add(table, units_count(result->builds).text, "builds, the longest unused first");
    table_add(table, units_count(result->checkouts).text, "idle checkouts");
    table_add(table, units_count(result->caches).text, "cached files and folders");
    table_add(table, units_count(result->cores).text, "surplus cores, with their binaries");
    table_add(table, units_count(result->logs).text, "surplus logs");
    table_print(table);
    print_line("\nThat %s %s of %s; the quota is %s.", dry_run ? "would free about" : "freed",
               units_size(result->freed).text, units_size(result->used).text,
               units_size(result->quota).text);
}

static ExitStatus gc(Cli *cli, GError **error)
{
    gboolean dry_run = FALSE;
    const GOptionEntry options[] = {
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "Only show what would go", NULL},
        {0},
    };
    g_autoptr(Project) project = NULL;
    g_autofree char *state = cli_state();
    StorageSettings settings;
    GcResult result;

    if (!cli_parse(cli, options, 0, 0, error) || !cli_optional_project(&project, error) ||
        !storage_settings_read(project ? project->document : NULL, &settings, error) ||
        !gc_run(state, &settings, dry_run, &result, cli_cancel(cli), error))
        return EXIT_TROUBLE;

    g_autofree char *excess = gc_excess(state, &result);
    g_autoptr(json_t) json =
        json_pack("{sb sI sI sI sb sI sI sI sI sI sI}", "dry_run", dry_run, "quota", result.quota,
                  "used", result.used, "freed", result.freed, "over_quota", excess != NULL, "cores",
                  result.cores, "logs", result.logs, "builds", result.builds, "checkouts",
                  result.checkouts, "caches", result.caches, "passes", result.passes);
    if (cli_wants_json(cli))
        print_json(json);
    else
        print_result(&result, dry_run);
    if (excess)
        log_notice("%s%s", dry_run ? "Even then, " : "", excess);
    return EXIT_DONE;
}

COMMAND(gc, .name = "gc", .group = GROUP_MAINTAIN, .arguments = "",
        .summary = "Drop what is surplus or over the quota, as a running farm does by itself",
        .examples = "farm gc --dry-run\nfarm gc", .run = gc);
