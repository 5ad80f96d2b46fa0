#include "base/error.h"
#include "base/log.h"
#include "cli/search_options.h"
#include "cli/summary.h"
#include "controller/app/search_driver.h"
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
        if (!shrink_cluster(farm, (ClusterId)GPOINTER_TO_SIZE(cluster->data), &spec, farm->cancel,
                            &error) &&
            !error_is(error, ERROR_CANCELLED))
            log_notice("The stalls could not be shrunk: %s", error->message);
    }
}

static ExitStatus hunt(Cli *cli, GError **error)
{
    g_auto(SearchOptions) search = {0};
    g_autofree char *timeout = NULL;
    g_autofree char *image = NULL;
    g_autofree char *arch = NULL;
    g_auto(GStrv) env = NULL;
    g_auto(GStrv) expected = NULL;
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
        {"expect-crash", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &expected,
         "A crash or report that is on purpose", "PATTERN"},
        {"keep-going", 0, 0, G_OPTION_ARG_NONE, &keep_going, "Do not stop at the first failure",
         NULL},
        {0},
    };
    g_autofree char *folder = g_get_current_dir();
    SingleProgram program = {.folder = folder};

    search_options_accept(cli, &search);
    if (!cli_parse(cli, options, 1, CLI_ANY, error) || !search_options_finish(&search, error) ||
        !cli_time("--timeout", timeout, &program.timeout, error))
        return EXIT_USAGE;
    program.command = (const char *const *)cli_arguments(cli);
    program.image = image;
    program.arch = arch;
    program.env = (const char *const *)env;
    program.expected_crashes = (const char *const *)expected;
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
    if (farm_uses_chaos(farm))
        shrink_found(farm, summary);
    return cli_summary(cli, summary, error);
}

COMMAND(hunt, .name = "hunt", .group = GROUP_RUN, .arguments = "-- PROGRAM [ARGUMENT...]",
        .summary = "Loop one program up to its first failure, and name the lines that race",
        .examples = "farm hunt -- ./queue-test\n"
                    "farm hunt --for 10m --keep-going -- ./vm --seed {seed}\n"
                    "farm hunt --image / --timeout 1m -- java -Xmx128m Stress",
        .run = hunt);
