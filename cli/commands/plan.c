/* Shows what `farm run` would do, from what is at hand: it builds, fetches and makes nothing. */
#include "base/host.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/forecast.h"
#include "cli/print.h"
#include "cli/search_options.h"
#include "controller/run/case_lister.h"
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
} PlanOptions;

static void plan_options_clear(PlanOptions *options)
{
    search_options_clear(&options->search);
    g_free(options->revision);
    g_free(options->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PlanOptions, plan_options_clear)

typedef struct {
    Arch arch;
    char *flavour;
    int cells;
    char *build;        /* Its state in words, or why it failed. */
    bool build_missing; /* One is needed, but has failed or has not been made. */
} PlannedVariant;
DECLARE_STRUCT_TYPE(PlannedVariant, planned_variant)
STRUCT_TYPE(PlannedVariant, planned_variant,
            ENUM_FIELD(PlannedVariant, arch, arch_name, ARCH_COUNT), FIELD(PlannedVariant, flavour),
            FIELD(PlannedVariant, cells), FIELD(PlannedVariant, build));

typedef struct {
    char *test;
    Arch arch;
    char *config;
    char *flavour;
    EngineKind engine;
    bool quarantined;
    char *untestable; /* Why it cannot be tested; NULL if it can. */
    GStrv command;
} PlannedCell;
DECLARE_STRUCT_TYPE(PlannedCell, planned_cell)
STRUCT_TYPE(PlannedCell, planned_cell, FIELD(PlannedCell, test),
            ENUM_FIELD(PlannedCell, arch, arch_name, ARCH_COUNT), FIELD(PlannedCell, config),
            FIELD(PlannedCell, flavour),
            ENUM_FIELD(PlannedCell, engine, engine_kind_name, ENGINE_COUNT),
            FIELD(PlannedCell, quarantined), FIELD(PlannedCell, untestable),
            FIELD(PlannedCell, command));

typedef struct {
    char *cell;
    char *image; /* NULL if it has not been made yet. */
    GStrv mounts;
    char *folder;
    GStrv env;
    GStrv pass_env;
    GStrv command;
    double timeout_seconds;
} ExampleRun;
DECLARE_STRUCT_TYPE(ExampleRun, example_run)
STRUCT_TYPE(ExampleRun, example_run, FIELD(ExampleRun, cell), FIELD(ExampleRun, image),
            FIELD(ExampleRun, mounts), FIELD(ExampleRun, folder), FIELD(ExampleRun, env),
            FIELD(ExampleRun, pass_env), FIELD(ExampleRun, command),
            FIELD(ExampleRun, timeout_seconds));

typedef struct {
    int64_t total;       /* The number of cells, which may be more than are listed. */
    int64_t untestable;  /* Among those listed. */
    GPtrArray *variants; /* PlannedVariants. */
    GPtrArray *cells;    /* PlannedCells. */
    ExampleRun *example; /* Of the first cell that can be tested; NULL if none can. */
    Forecast *forecast;  /* NULL without --for. */
} RunPlan;
DECLARE_STRUCT_TYPE(RunPlan, run_plan)
STRUCT_TYPE(RunPlan, run_plan, FIELD(RunPlan, total),
            LIST_FIELD(RunPlan, variants, planned_variant_type),
            LIST_FIELD(RunPlan, cells, planned_cell_type),
            STRUCT_FIELD(RunPlan, example, ExampleRun, example_run_type, .key = "run"),
            STRUCT_FIELD(RunPlan, forecast, Forecast, forecast_type, .omit_if_zero = true));

/* What is open while PLAN is filled in. */
typedef struct {
    const PlanOptions *options;
    RunPlan *plan;
    Project *project;
    Builder *builder; /* NULL unless something may have been built. */
    Commit *commit;
    Store *store;
    Forecaster *forecaster; /* NULL without --for. */
} Planner;

static void planner_clear(Planner *planner)
{
    g_clear_pointer(&planner->forecaster, forecaster_free);
    store_close(planner->store);
    g_clear_pointer(&planner->commit, commit_free);
    g_clear_pointer(&planner->builder, builder_free);
    g_clear_pointer(&planner->project, project_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Planner, planner_clear)

static ExampleRun *describe_run(const Cell *cell, const RevisionFiles *files, const Job *job)
{
    GStrv mounts = g_new0(char *, job->mounts->len + 1);
    for (guint i = 0; i < job->mounts->len; i++)
        mounts[i] = g_strdup(((const Mount *)job->mounts->pdata[i])->guest);

    ExampleRun *run = g_new(ExampleRun, 1);
    *run = (ExampleRun){.cell = g_strdup_printf("%s/%s/%s", cell->test->name, arch_name(cell->arch),
                                                cell->config->name),
                        .image = g_strdup(job->image.host),
                        .mounts = mounts,
                        .folder = g_strdup(job->folder),
                        .env = job_with_seed(job->env, EXAMPLE_SEED),
                        .pass_env = g_strdupv(job->pass_env),
                        .command = runner_command(job, EXAMPLE_SEED),
                        .timeout_seconds = (double)matrix_timeout(cell, files) / SECOND};
    return run;
}

static bool add_cell(Planner *planner, const Cell *cell, const RevisionFiles *files, GError **error)
{
    const ImageSpec *spec = cell_image(cell);
    g_autoptr(Image) image = NULL;
    if (image_is_ready(spec, cell->arch) && !(image = image_get(spec, cell->arch, NULL, error)))
        return false;
    g_autoptr(Job) job = matrix_job(planner->project, cell, image, files, error);
    if (!job)
        return false;
    if (planner->options->search.spec.engine)
        job->engine = *planner->options->search.spec.engine;
    job_seal(job);

    bool known = files->build || !planner->project->build;
    RunPlan *plan = planner->plan;
    PlannedCell *planned = struct_list_add(&planned_cell_type, plan->cells);
    *planned = (PlannedCell){.test = g_strdup(cell->test->name),
                             .arch = cell->arch,
                             .config = g_strdup(cell->config->name),
                             .flavour = g_strdup(cell->flavour->name),
                             .engine = job->engine,
                             .quarantined = cell->test->quarantined,
                             .untestable = known ? matrix_why_untestable(cell, files, job) : NULL,
                             .command = runner_command(job, EXAMPLE_SEED)};
    plan->untestable += planned->untestable != NULL;
    if (!planned->untestable && !plan->example)
        plan->example = describe_run(cell, files, job);
    return true;
}

static bool add_variant(Planner *planner, Variant variant, GError **error)
{
    g_autoptr(Build) build = NULL;
    if (planner->commit) {
        BuildRequest request = {
            .sha = planner->commit->sha, .variant = variant, .effort = EFFORT_LOOK};
        build = builder_request(planner->builder, &request, NULL, NULL);
    }
    RevisionFiles files =
        build ? build_files(build) : (RevisionFiles){.build = planner->options->folder};
    g_autofree char *checkout =
        planner->project->build && !files.source
            ? repo_top_of(((RepoSpec *)planner->project->build->sources->pdata[0])->origin, NULL)
            : NULL;
    files.source = files.source ?: checkout;
    const char *folder = files.build;
    g_autoptr(Inventory) inventory = folder || !planner->project->build
                                         ? case_lister_inventory(&(CaseListerSpec){.build = build})
                                         : NULL;
    files.inventory = inventory;
    g_autoptr(GArray) cells = matrix_cells(planner->project, variant, &files,
                                           &planner->options->search.spec.filter, error);
    if (!cells)
        return false;
    bool needs_build = planner->project->build && !build && !folder;
    if (planner->forecaster &&
        !forecaster_add(planner->forecaster, variant, cells, needs_build, error))
        return false;

    const Cell *list = (const Cell *)cells->data;
    bool all = planner->options->all || cells->len <= DETAIL_LIMIT;
    for (guint i = 0; i < cells->len && (all || list[i].test == list[0].test); i++)
        if (!add_cell(planner, &list[i], &files, error))
            return false;

    const char *state = folder ? "ready" : planner->project->build ? "not built yet" : "not needed";
    const char *problem = build ? build->problem : NULL;
    PlannedVariant *planned = struct_list_add(&planned_variant_type, planner->plan->variants);
    *planned = (PlannedVariant){.arch = variant.arch,
                                .flavour = g_strdup(variant.flavour->name),
                                .cells = (int)cells->len,
                                .build = g_strdup(problem ?: state),
                                .build_missing = problem || (planner->project->build && !folder)};
    planner->plan->total += cells->len;
    return true;
}

/* Finds the commit in the mirror as it stands, if there is a mirror. */
static bool find_commit(Planner *planner, GError **error)
{
    const PlanOptions *options = planner->options;
    if (options->revision && (options->folder || !planner->project->build))
        return error_usage(error, "--rev needs a [build] in farm.toml, and no --build");
    if (options->folder && !g_file_test(options->folder, G_FILE_TEST_IS_DIR))
        return error_usage(error, "--build: %s is not a folder", options->folder);

    g_autofree char *state = cli_state();
    if (!planner->project->build || options->folder || !g_file_test(state, G_FILE_TEST_IS_DIR))
        return true;
    planner->builder = builder_new(planner->project, state, error);
    if (planner->builder)
        planner->commit = repo_resolve(builder_repo(planner->builder), options->revision, NULL);
    return planner->builder != NULL;
}

static bool make_plan(Planner *planner, GError **error)
{
    if (!(planner->project = cli_project(error)) || !find_commit(planner, error))
        return false;
    if (planner->options->search.spec.time) {
        if (!(planner->store = cli_store(STORE_READ, error)))
            return false;
        planner->forecaster = forecaster_new(planner->store);
    }
    g_autoptr(GArray) variants =
        matrix_variants(planner->project, &planner->options->search.spec.filter, error);
    for (guint i = 0; variants && i < variants->len; i++)
        if (!add_variant(planner, g_array_index(variants, Variant, i), error))
            return false;
    if (variants && planner->forecaster)
        planner->plan->forecast = forecaster_predict(
            planner->forecaster, planner->options->search.spec.time, planner->options->slots);
    return variants != NULL;
}

static void print_cells(const RunPlan *plan)
{
    Table *table = table_new("TEST\tARCH\tCONFIG\tFLAVOUR\tENGINE\tNOTE");
    each_in (const PlannedCell, cell, plan->cells) {
        g_autofree char *note = cell->untestable
                                    ? g_strconcat("not tested: ", cell->untestable, NULL)
                                    : g_strdup(cell->quarantined ? "quarantined" : NULL);
        table_add(table, cell->test, arch_name(cell->arch), cell->config, cell->flavour,
                  engine_kind_name(cell->engine), note);
    }
    table_print(table);
}

static void print_totals(const RunPlan *plan)
{
    if (plan->cells->len < plan->total)
        print_line(
            "%s cells. Those of one test for each architecture and flavour are listed; --all "
            "looks into every one.",
            units_count(plan->total).text);
    else
        print_line("%s cell%s.", units_count(plan->total).text, text_plural(plan->total));
    if (plan->untestable)
        print_line("%s of those listed cannot be tested.", units_count(plan->untestable).text);

    each_in (const PlannedVariant, variant, plan->variants)
        if (variant->build_missing)
            print_line("%s/%s: %s, so tests in its build were not looked at.",
                       arch_name(variant->arch), variant->flavour, variant->build);
}

static void print_words(const char *label, GStrv words)
{
    g_autofree char *line = words ? text_shell_join((const char *const *)words) : NULL;
    print_field(label, line);
}

static void print_example(const ExampleRun *run)
{
    print_blank();
    print_heading("A run of %s, with seed %d", run->cell, EXAMPLE_SEED);
    print_field("Image", run->image ?: "not made yet");
    print_words("Mounts", run->mounts);
    print_field("Folder", run->folder);
    print_words("Environment", run->env);
    print_words("From the host", run->pass_env);
    print_words("Command", run->command);
}

static void print_plan(const RunPlan *plan)
{
    if (plan->forecast) {
        print_totals(plan);
        print_blank();
        print_forecast(plan->forecast);
        return;
    }
    print_cells(plan);
    print_blank();
    print_totals(plan);
    if (plan->example)
        print_example(plan->example);
}

static ExitStatus plan_command(Cli *cli, GError **error)
{
    g_auto(PlanOptions) options = {.search.runs = G_MININT64, .slots = host_cores()};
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

    g_auto(RunPlan) plan = {.variants = struct_list_new(&planned_variant_type),
                            .cells = struct_list_new(&planned_cell_type)};
    g_auto(Planner) planner = {.options = &options, .plan = &plan};
    if (!make_plan(&planner, error))
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_struct(&run_plan_type, &plan);
    else
        print_plan(&plan);
    return EXIT_DONE;
}

COMMAND(plan, .name = "plan", .group = GROUP_RUN, .arguments = "",
        .summary = "Check farm.toml, and list its cells and a run's exact command line",
        .examples = "farm plan\nfarm plan --for 8h -j 64\nfarm plan --test alloc --arch arm32 "
                    "--config gcstress0xc",
        .run = plan_command);
