/* Shows what `farm run` would do, from what is at hand: it builds, fetches and makes nothing. */
#include "base/host.h"
#include "base/json_items.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/forecast.h"
#include "cli/print.h"
#include "cli/search_options.h"
#include "controller/search/forecast.h"
#include "workers/runner.h"

enum {
    /* Past this many cells in a variant, only its first test's are looked into, unless --all. */
    DETAIL_LIMIT = 500,
    EXAMPLE_SEED = 1,
};

typedef struct {
    SearchOptions search;
    char *revision;
    char *folder;
    gboolean all;
    int slots;
} Options;

static void options_clear(Options *options)
{
    search_options_clear(&options->search);
    g_free(options->revision);
    g_free(options->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

typedef struct {
    const Options *options;
    Project *project;
    Builder *builder; /* NULL unless something may have been built. */
    Commit *commit;
    Store *store;
    Forecast *forecast; /* NULL without --for. */
    json_t *variants;
    json_t *cells;
    json_t *example; /* The first run that would test anything. */
    int64_t total;
    int64_t untestable;
} Plan;

static void plan_clear(Plan *plan)
{
    g_clear_pointer(&plan->forecast, forecast_free);
    store_close(plan->store);
    g_clear_pointer(&plan->commit, commit_free);
    g_clear_pointer(&plan->builder, builder_free);
    g_clear_pointer(&plan->project, project_free);
    json_decref(plan->variants);
    json_decref(plan->cells);
    json_decref(plan->example);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)

static json_t *describe_run(const Cell *cell, const Job *job)
{
    g_auto(GStrv) command = runner_command(job, EXAMPLE_SEED);
    g_auto(GStrv) env = job_with_seed(job->env, EXAMPLE_SEED);
    json_t *mounts = json_array();
    for (guint i = 0; i < job->mounts->len; i++)
        json_array_append_new(mounts, json_text(((const Mount *)job->mounts->pdata[i])->guest));

    g_autofree char *name =
        g_strdup_printf("%s/%s/%s", cell->test->name, arch_name(cell->arch), cell->config->name);
    return json_pack("{so so so so so so so sf}", "cell", json_text(name), "image",
                     json_text(job->image.host), "mounts", mounts, "folder", json_text(job->folder),
                     "env", json_texts((const char *const *)env), "pass_env",
                     json_texts((const char *const *)job->pass_env), "command",
                     json_texts((const char *const *)command), "timeout_seconds",
                     (double)cell->test->timeout / SECOND);
}

/* BUILD is NULL if there is none, or none yet. */
static bool add_cell(Plan *plan, const Cell *cell, const char *build, GError **error)
{
    const ImageSpec *spec = cell_image(cell);
    g_autoptr(Image) image = NULL;
    if (image_is_ready(spec, cell->arch) && !(image = image_get(spec, cell->arch, NULL, error)))
        return false;
    g_autoptr(Job) job = matrix_job(plan->project, cell, image, build, error);
    if (!job)
        return false;
    if (plan->options->search.spec.engine)
        job->engine = *plan->options->search.spec.engine;
    job_seal(job);

    bool known = build || !plan->project->build;
    g_autofree char *reason = known ? matrix_why_untestable(cell, job) : NULL;
    g_auto(GStrv) command = runner_command(job, EXAMPLE_SEED);
    plan->untestable += reason != NULL;
    if (!reason && !plan->example)
        plan->example = describe_run(cell, job);
    json_array_append_new(
        plan->cells,
        json_pack("{so ss so so ss sb so so}", "test", json_text(cell->test->name), "arch",
                  arch_name(cell->arch), "config", json_text(cell->config->name), "flavour",
                  json_text(cell->flavour->name), "engine", engine_kind_name(job->engine),
                  "quarantined", cell->test->quarantined, "untestable", json_text(reason),
                  "command", json_texts((const char *const *)command)));
    return true;
}

static bool add_variant(Plan *plan, Variant variant, GError **error)
{
    g_autoptr(Build) build = NULL;
    if (plan->commit) {
        BuildRequest request = {
            .sha = plan->commit->sha, .variant = variant, .effort = EFFORT_LOOK};
        build = builder_request(plan->builder, &request, NULL, NULL);
    }
    const char *folder = build ? build->folder : plan->options->folder;
    g_autoptr(GArray) cells =
        matrix_cells(plan->project, variant, folder, &plan->options->search.spec.filter, error);
    if (!cells)
        return false;
    bool needs_build = plan->project->build && !build && !folder;
    if (plan->forecast && !forecast_add(plan->forecast, variant, cells, needs_build, error))
        return false;

    const Cell *list = (const Cell *)cells->data;
    bool all = plan->options->all || cells->len <= DETAIL_LIMIT;
    for (guint i = 0; i < cells->len && (all || list[i].test == list[0].test); i++)
        if (!add_cell(plan, &list[i], folder, error))
            return false;

    const char *state = folder ? "ready" : plan->project->build ? "not built yet" : "not needed";
    plan->total += cells->len;
    json_array_append_new(plan->variants,
                          json_pack("{ss so si so}", "arch", arch_name(variant.arch), "flavour",
                                    json_text(variant.flavour->name), "cells", (int)cells->len,
                                    "build",
                                    json_text(build && build->problem ? build->problem : state)));
    return true;
}

/* Finds the commit in the mirror as it stands, if there is a mirror. */
static bool find_commit(Plan *plan, GError **error)
{
    const Options *options = plan->options;
    if (options->revision && (options->folder || !plan->project->build))
        return error_usage(error, "--rev needs a [build] in farm.toml, and no --build");
    if (options->folder && !g_file_test(options->folder, G_FILE_TEST_IS_DIR))
        return error_usage(error, "--build: %s is not a folder", options->folder);

    g_autofree char *state = cli_state();
    if (!plan->project->build || options->folder || !g_file_test(state, G_FILE_TEST_IS_DIR))
        return true;
    plan->builder = builder_new(plan->project, state, error);
    if (plan->builder)
        plan->commit = repo_resolve(builder_repo(plan->builder), options->revision, NULL);
    return plan->builder != NULL;
}

static bool make_plan(Plan *plan, GError **error)
{
    if (!(plan->project = cli_project(error)) || !find_commit(plan, error))
        return false;
    if (plan->options->search.spec.time) {
        if (!(plan->store = cli_store(STORE_READ, error)))
            return false;
        plan->forecast = forecast_new(plan->store);
    }
    g_autoptr(GArray) variants =
        matrix_variants(plan->project, &plan->options->search.spec.filter, error);
    for (guint i = 0; variants && i < variants->len; i++)
        if (!add_variant(plan, g_array_index(variants, Variant, i), error))
            return false;
    return variants != NULL;
}

static void print_cells(const Plan *plan)
{
    Table *table = table_new("TEST\tARCH\tCONFIG\tFLAVOUR\tENGINE\tNOTE");
    each_item (cell, plan->cells) {
        const char *reason = json_get_text(cell, "untestable");
        bool quarantined = json_get_bool(cell, "quarantined");
        g_autofree char *note = reason ? g_strconcat("not tested: ", reason, NULL)
                                       : g_strdup(quarantined ? "quarantined" : NULL);
        table_add(table, json_get_text(cell, "test"), json_get_text(cell, "arch"),
                  json_get_text(cell, "config"), json_get_text(cell, "flavour"),
                  json_get_text(cell, "engine"), note);
    }
    table_print(table);
}

static void print_totals(const Plan *plan)
{
    int64_t listed = (int64_t)json_array_size(plan->cells);
    if (listed < plan->total)
        print_line(
            "%s cells. Those of one test for each architecture and flavour are listed; --all "
            "looks into every one.",
            units_count(plan->total).text);
    else
        print_line("%s cell%s.", units_count(plan->total).text, text_plural(plan->total));
    if (plan->untestable)
        print_line("%s of those listed cannot be tested.", units_count(plan->untestable).text);

    each_item (variant, plan->variants) {
        const char *build = json_get_text(variant, "build");
        if (!g_str_equal(build, "ready") && !g_str_equal(build, "not needed"))
            print_line("%s/%s: %s, so tests in its build were not looked at.",
                       json_get_text(variant, "arch"), json_get_text(variant, "flavour"), build);
    }
}

static void print_words(const char *label, const json_t *run, const char *key)
{
    g_auto(GStrv) words = json_to_strv(json_object_get(run, key));
    g_autofree char *line = text_shell_join((const char *const *)words);
    print_field(label, line);
}

static void print_plan(const Plan *plan)
{
    print_cells(plan);
    print_blank();
    print_totals(plan);
    if (!plan->example)
        return;
    print_blank();
    print_heading("A run of %s, with seed %d", json_get_text(plan->example, "cell"), EXAMPLE_SEED);
    print_field("Image", json_get_text(plan->example, "image") ?: "not made yet");
    print_words("Mounts", plan->example, "mounts");
    print_field("Folder", json_get_text(plan->example, "folder"));
    print_words("Environment", plan->example, "env");
    print_words("From the host", plan->example, "pass_env");
    print_words("Command", plan->example, "command");
}

static ExitStatus plan_command(Cli *cli, GError **error)
{
    g_auto(Options) options = {.search.runs = G_MININT64, .slots = host_cores()};
    const GOptionArg one = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"rev", 0, 0, one, &options.revision, "Look at this commit's builds", "R"},
        {"build", 0, 0, one, &options.folder, "Look at this local build", "DIR"},
        {"engine", 0, 0, one, &options.search.engine_text, "qemu-user, native or libvirt", "E"},
        {"for", 0, 0, one, &options.search.time_text, "Forecast a run of this length", "TIME"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &options.slots, "...with this many runs at once", "N"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &options.all, "List every cell, however many", NULL},
        {0},
    };
    search_options_accept_filter(cli, &options.search);
    if (!cli_parse(cli, entries, 0, 0, error) || !search_options_finish(&options.search, error))
        return EXIT_USAGE;
    if (options.slots < 1)
        return error_usage(error, "-j takes a number of 1 or more");
    g_autofree char *given = g_steal_pointer(&options.folder);
    options.folder = given ? g_canonicalize_filename(given, NULL) : NULL;

    g_auto(Plan) plan = {&options, .variants = json_array(), .cells = json_array()};
    if (!make_plan(&plan, error))
        return EXIT_TROUBLE;
    g_autoptr(json_t) forecast =
        plan.forecast ? forecast_make(plan.forecast, options.search.spec.time, options.slots)
                      : NULL;
    if (cli_wants_json(cli)) {
        g_autoptr(json_t) json = json_pack("{sI sO sO sO? sO*}", "total", (json_int_t)plan.total,
                                           "variants", plan.variants, "cells", plan.cells, "run",
                                           plan.example, "forecast", forecast);
        print_json(json);
    } else if (forecast) {
        print_totals(&plan);
        print_blank();
        print_forecast(forecast);
    } else {
        print_plan(&plan);
    }
    return EXIT_DONE;
}

COMMAND(plan, .name = "plan", .group = GROUP_RUN, .arguments = "",
        .summary = "Check farm.toml, and list its cells and a run's exact command line",
        .examples = "farm plan\nfarm plan --for 8h -j 64\nfarm plan --test alloc --arch arm32 "
                    "--config gcstress0xc",
        .run = plan_command);
