#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/print.h"
#include "cli/print_recipe.h"
#include "cli/search_options.h"
#include "cli/summary.h"
#include "controller/app/search_driver.h"
#include "controller/investigate/last_write/last_write.h"
#include "controller/investigate/shrink.h"
#include "jobs/project/single_program.h"

/* The user is waiting. */
static const Micros most_shrink_time = 10 * MINUTE;

static void shrink_found(Farm *farm, const Summary *summary)
{
    g_autoptr(GList) clusters = g_hash_table_get_keys(summary->clusters);
    guint count = MAX(g_hash_table_size(summary->clusters), 1);
    ShrinkSpec spec = {MAX(summary->cpu / count, 1), most_shrink_time / count, 1};

    for (const GList *cluster = clusters; cluster && !cancel_is_set(farm->cancel);
         cluster = cluster->next) {
        g_autoptr(GError) error = NULL;
        ClusterId id = (ClusterId)GPOINTER_TO_SIZE(cluster->data);
        if (!(shrink_cluster(farm, id, &spec, farm->cancel, &error) &&
              last_write_find(farm, id, farm->cancel, &error)) &&
            !error_is(error, ERROR_CANCELLED))
            log_notice("The stalls could not be shrunk: %s", error->message);
    }
}

static void print_cluster_race(Store *store, ClusterId id, bool is_alone)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ClusterReport) report = cluster_report_new(store, id, 0, &error);

    if (!report) {
        log_notice("The race of cluster %s could not be read: %s", units_id(id).text,
                   error->message);
        return;
    }
    if (!is_alone && (report->race || report->suspects->len || report->cause_sentence))
        print_heading("\nCluster %s: %s", units_id(id).text, report->summary.title);
    print_race(report);
}

static int compare_clusters(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static void print_races(Farm *farm, const Summary *summary)
{
    g_autoptr(GList) clusters =
        g_list_sort(g_hash_table_get_keys(summary->clusters), compare_clusters);

    for (const GList *cluster = clusters; cluster; cluster = cluster->next)
        print_cluster_race(farm->store, (ClusterId)GPOINTER_TO_SIZE(cluster->data),
                           !clusters->next);
}

/* The options that say what a pass is. */
typedef struct {
    char *pass_codes;
    char *skip_codes;
    OutcomeRules rules;
} RuleOptions;

static void rule_options_clear(RuleOptions *options)
{
    g_free(options->pass_codes);
    g_free(options->skip_codes);
    g_clear_pointer(&options->rules.pass_codes, g_array_unref);
    g_clear_pointer(&options->rules.skip_codes, g_array_unref);
    g_strfreev(options->rules.pass_patterns);
    g_strfreev(options->rules.fail_patterns);
    g_strfreev(options->rules.skip_patterns);
    g_strfreev(options->rules.expected_crashes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RuleOptions, rule_options_clear)

static bool read_codes(const char *option, const char *text, GArray **codes, GError **error)
{
    if (!text)
        return true;
    g_auto(GStrv) words = g_strsplit(*text ? text : ",", ",", -1);
    *codes = g_array_new(FALSE, FALSE, sizeof(int));
    for (char **word = words; *word; word++) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, 255, &number, NULL))
            return error_usage(error, "%s takes numbers from 0 to 255, as in 0,100; not '%s'",
                               option, text);
        g_array_append_vals(*codes, &(int){(int)number}, 1);
    }
    return true;
}

static void advise_on_libraries(const Summary *summary)
{
    if (summary->lacks_library)
        log_notice("The program lacks a library. Name its folder with -e LD_LIBRARY_PATH=DIR, "
                   "install it on this host for the program's architecture, or give an --image "
                   "that has it (/ is the host's).");
}

static ExitStatus hunt(Cli *cli, GError **error)
{
    g_auto(SearchOptions) search = {0};
    g_autofree char *timeout = NULL;
    g_autofree char *image = NULL;
    g_autofree char *arch = NULL;
    g_auto(GStrv) env = NULL;
    g_auto(RuleOptions) given = {0};
    gboolean keep_going = FALSE;
    const GOptionEntry options[] = {
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout, "A run that takes longer is a hang",
         "TIME"},
        {"image", 0, 0, G_OPTION_ARG_FILENAME, &image,
         "An image's name, or a root folder; / is the host's", "IMAGE"},
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch, "For a script, or a program in the image",
         "ARCH"},
        {"env", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &env, "Set a variable, or pass on the host's",
         "NAME[=VALUE]"},
        {"pass-codes", 0, 0, G_OPTION_ARG_FILENAME, &given.pass_codes,
         "The exit codes of a pass, in place of 0", "N,..."},
        {"skip-codes", 0, 0, G_OPTION_ARG_FILENAME, &given.skip_codes,
         "The exit codes of a run that tested nothing", "N,..."},
        {"pass-pattern", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.rules.pass_patterns,
         "A pass must print this", "PATTERN"},
        {"fail-pattern", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.rules.fail_patterns,
         "A run that prints this fails", "PATTERN"},
        {"skip-pattern", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.rules.skip_patterns,
         "A run that prints this tested nothing", "PATTERN"},
        {"expect-crash", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.rules.expected_crashes,
         "A crash or report that is on purpose", "PATTERN"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &keep_going, "Do not stop at the first failure",
         NULL},
        {0},
    };
    g_autofree char *folder = g_get_current_dir();
    SingleProgram program = {.folder = folder};

    search_options_accept(cli, &search);
    if (!cli_parse(cli, options, 1, CLI_ANY, error) || !search_options_finish(&search, error) ||
        !cli_time("--timeout", timeout, &program.timeout, error) ||
        !read_codes("--pass-codes", given.pass_codes, &given.rules.pass_codes, error) ||
        !read_codes("--skip-codes", given.skip_codes, &given.rules.skip_codes, error))
        return EXIT_USAGE;
    program.command = (const char *const *)cli_arguments(cli);
    program.image = image;
    program.arch = arch;
    program.env = (const char *const *)env;
    program.rules = given.rules;
    search.spec.hunt = true;
    search.spec.stop_at_failure = !keep_going;

    Project *project = project_for_program(&program, error);
    g_autoptr(Farm) farm = project ? cli_farm(cli, project, error) : NULL;
    if (!farm)
        return EXIT_TROUBLE;
    g_autoptr(Summary) summary = summary_new(farm);
    if (!search_driver_run(farm, &search.spec, summary, error))
        return EXIT_TROUBLE;
    summary_end(summary);
    advise_on_libraries(summary);
    if (farm_uses_chaos(farm))
        shrink_found(farm, summary);
    ExitStatus status = cli_summary(cli, summary, error);
    if (!cli_wants_json(cli))
        print_races(farm, summary);
    return status;
}

COMMAND(hunt, .name = "hunt", .group = GROUP_RUN, .arguments = "-- PROGRAM [ARGUMENT...]",
        .summary = "Loop one program up to its first failure, and name the lines that race",
        .examples = "farm hunt -- ./queue-test\n"
                    "farm hunt --for 10m --keep-going -- ./vm --seed {seed}\n"
                    "farm hunt --image / --timeout 1m -- java -Xmx128m Stress",
        .run = hunt);
