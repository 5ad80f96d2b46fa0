#include "controller/import/import.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/examiner.h"
#include "cli/print.h"
#include "controller/model/rates/query.h"
#include "controller/report/night/final.h"
#include "controller/store/signature_upgrade.h"

enum {
    SHORTEST_SHA = 7,
    LONGEST_SHA = 64,
};

/* The project's repository knows short names and dates. Without one, the hash is taken as given. */
static Commit *find_commit(const Project *project, const Store *store, const char *revision,
                           Micros time, Cancel *cancel, GError **error)
{
    if (project && project->build) {
        g_autoptr(Builder) builder = builder_new(project, store_state(store), error);
        if (!builder || !repo_fetch(builder_repo(builder), cancel, error))
            return NULL;
        Commit *commit = repo_resolve(builder_repo(builder), revision, NULL);
        if (commit)
            return commit;
    }
    size_t length = strlen(revision);
    if (length < SHORTEST_SHA || length > LONGEST_SHA ||
        strspn(revision, "0123456789abcdefABCDEF") != length) {
        error_usage(error,
                    "--commit: '%s' is neither a commit's hash nor in the project's repository",
                    revision);
        return NULL;
    }
    return g_memdup2(&(Commit){.sha = g_ascii_strdown(revision, -1), .time = time ?: clock_wall()},
                     sizeof(Commit));
}

static void print_summary(const ImportResult *summary)
{
    int64_t runs = summary->runs, repeats = summary->repeats;
    print_line("Imported %s run%s: %s passed, %s failed, %s skipped.", units_count(runs).text,
               text_plural(runs), units_count(summary->passed).text,
               units_count(summary->failed).text, units_count(summary->skipped).text);
    if (summary->undecided)
        print_line("Of the skipped, %s did not end in a clear verdict. If you know how they ended, "
                   "import them with --passed or --failed.",
                   units_count(summary->undecided).text);
    if (repeats)
        print_line("Left out %s that had been imported before.", units_count(repeats).text);
    each_in (const ImportProblem, problem, summary->problems)
        print_line("Not read: %s: %s", problem->path, problem->error);
    if (!summary->clusters->len)
        return;
    print_blank();
    Table *table = table_new(">Cluster\t>Failures\tTitle");
    each_in (const ImportedCluster, cluster, summary->clusters)
        table_add(table, units_id(cluster->id).text, units_count(cluster->count).text,
                  cluster->title);
    table_print(table);
}

static ExitStatus import_all(Cli *cli, const CliExaminer *reader, ImportSpec *spec,
                             const char *revision, GError **error)
{
    g_autoptr(Commit) commit = NULL;
    g_autoptr(Store) store = cli_store(STORE_CREATE, error);
    if (!store || !store_upgrade_signatures(store, error) || !night_end_killed(store, error) ||
        (revision && !(commit = find_commit(reader->project, store, revision, spec->time,
                                            reader->examiner.cancel, error))))
        return EXIT_TROUBLE;
    spec->commit = commit;
    g_autoptr(ImportResult) summary = import_paths(store, &reader->examiner, spec,
                                                   (const char *const *)cli_arguments(cli), error);
    if (!summary)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_struct(&import_result_type, summary);
    else
        print_summary(summary);
    size_t problems = summary->problems->len;
    if (problems)
        error_fail(error, "%zu file%s could not be read", problems, text_plural((gint64)problems));
    return EXIT_DONE;
}

static ExitStatus run_import(Cli *cli, GError **error)
{
    g_auto(CliExaminer) reader = {0};
    g_autofree char *arch = NULL, *config = NULL, *flavour = NULL, *test = NULL;
    g_autofree char *revision = NULL, *time = NULL, *worker = NULL;
    gboolean passed = FALSE, failed = FALSE;
    const GOptionEntry options[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch, "What they ran on", "ARCH"},
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &config, "Their config (default normal)", "CONFIG"},
        {"flavour", 0, 0, G_OPTION_ARG_FILENAME, &flavour, "Their build's flavour", "FLAVOUR"},
        {"test", 0, 0, G_OPTION_ARG_FILENAME, &test, "Their test (default: each file's name)",
         "TEST"},
        {"commit", 0, 0, G_OPTION_ARG_FILENAME, &revision, "The commit that they tested", "REV"},
        {"time", 0, 0, G_OPTION_ARG_FILENAME, &time, "When they ran (default: each file's time)",
         "DATE"},
        {"worker", 0, 0, G_OPTION_ARG_FILENAME, &worker, "The machine (default imported)", "NAME"},
        {"passed", 0, 0, G_OPTION_ARG_NONE, &passed, "A log that shows no failure is of a pass",
         NULL},
        {"failed", 0, 0, G_OPTION_ARG_NONE, &failed, "Every log is of a run that failed", NULL},
        EXAMINER_OPTIONS(reader),
        {0},
    };
    ImportSpec spec = {.arch = ARCH_COUNT};
    if (!cli_parse(cli, options, 1, CLI_ANY, error) ||
        (passed && failed && !error_usage(error, "give --passed or --failed, not both")) ||
        (arch && !arch_parse(arch, &spec.arch, error)) ||
        (time && !rates_parse_moment(time, &spec.time, error)) ||
        !cli_examiner_start(&reader, cli, error))
        return EXIT_USAGE;
    g_autofree char *plain_config = g_ascii_strdown(config ?: "normal", -1);
    spec.config = plain_config;
    spec.flavour = flavour ?: "default";
    spec.test = test;
    spec.worker = worker ?: "imported";
    spec.claim = failed ? EXAMINE_FAILED_RUN : passed ? EXAMINE_PASSED_RUN : EXAMINE_RUN;
    return import_all(cli, &reader, &spec, revision, error);
}

COMMAND(import, .name = "import", .group = GROUP_RUN, .arguments = "PATH...",
        .summary = "Store logs and JUnit, xUnit or TAP results from runs made elsewhere",
        .examples =
            "farm import --arch x64 --config gcstress0xc --commit 4f2a9c1 windows-logs.zip\n"
            "farm import --arch arm64 --worker pi-3 --time 2027-01-02 results.xml",
        .run = run_import);
