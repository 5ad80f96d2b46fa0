#include "controller/store/builds.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/run/branch.h"
#include "controller/store/names.h"
#include "jobs/build/cache.h"

enum {
    LARGEST_LOG = 256 << 20
};

typedef struct {
    Cli *cli;
    const char *state;
    Project *project;
    Builder *builder;
    GArray *variants;
    Commit *commit; /* NULL for all. */
    const char *path;
} BuildsContext;

static void context_clear(BuildsContext *context)
{
    commit_free(context->commit);
    g_clear_pointer(&context->variants, g_array_unref);
    builder_free(context->builder);
    project_free(context->project);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BuildsContext, context_clear)

static bool is_selected(const BuildsContext *context, const BuildRecord *record)
{
    if (record->kind == BUILD_KIND_UNFINISHED || record->kind == BUILD_KIND_SOURCE ||
        (context->commit && !g_str_equal(context->commit->sha, record->commit)))
        return false;
    for (unsigned i = 0; i < context->variants->len; i++)
        if (build_record_is_for(record, g_array_index(context->variants, Variant, i)))
            return true;
    return record->arch == ARCH_COUNT;
}

/* The CachedBuilds of the commit and variants given, most recently used last. */
static GPtrArray *selected_builds(const BuildsContext *context)
{
    GPtrArray *builds = build_cache_list(context->state);
    for (guint i = builds->len; i-- > 0;)
        if (!is_selected(context, ((const CachedBuild *)builds->pdata[i])->record))
            g_ptr_array_remove_index(builds, i);
    return builds;
}

static bool list_builds(const BuildsContext *context, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) builds = selected_builds(context);
    if (cli_wants_json(context->cli)) {
        g_autoptr(json_t) json = json_array();
        each_in (const CachedBuild, build, builds)
            json_array_append_new(json, cached_build_to_json(build));
        print_json(json);
        return true;
    }
    if (!builds->len) {
        print_line("There are no builds.");
        return true;
    }
    Table *table = table_new("COMMIT\tARCH\tFLAVOUR\tSTEP\t>TOOK\tLAST USED\tRESULT");
    each_in (const CachedBuild, build, builds) {
        const BuildRecord *record = build->record;
        g_autofree char *sha = g_strndup(record->commit, 12);
        g_autofree char *used = clock_format(build->used);
        g_autofree char *result = text_one_line(record->problem ?: "ready", 80);
        table_add(table, sha, record->arch == ARCH_COUNT ? "all" : arch_name(record->arch),
                  record->flavour ?: "all", record->step ?: build_kind_name(record->kind),
                  units_time(record->time).text, used, result);
    }
    table_print(table);
    return true;
}

/* So that the dashboard lists it, and knows whether the branch builds. */
static bool record_build(const BuildsContext *context, Variant variant, const Build *build,
                         GError **error)
{
    g_autoptr(Store) store = cli_store(STORE_CREATE, error);
    bool local = false;
    if (!store ||
        !branch_locate(store, builder_repo(context->builder), context->commit, &local, error))
        return false;
    CommitId commit = store_commit(store, context->commit, local, error);
    return commit && store_build(store, commit, variant, build, local, error);
}

static bool make_builds(const BuildsContext *context, GError **error)
{
    g_autoptr(json_t) made = json_array();
    unsigned failed = 0;
    for (unsigned i = 0; i < context->variants->len; i++) {
        Variant variant = g_array_index(context->variants, Variant, i);
        g_autoptr(Build) build = builder_build(context->builder, context->commit->sha, variant,
                                               cli_cancel(context->cli), error);
        if (!build || !record_build(context, variant, build, error))
            return false;
        failed += !build->folder;
        json_array_append_new(
            made, json_pack("{ss ss so so so so}", "commit", context->commit->sha, "arch",
                            arch_name(variant.arch), "flavour", json_text(variant.flavour->name),
                            "folder", json_text(build->folder), "problem",
                            json_text(build->problem), "log", json_text(build->log)));
        if (!cli_wants_json(context->cli))
            print_line("%s %s: %s%s%s", arch_name(variant.arch), variant.flavour->name,
                       build->folder ?: build->problem, build->folder ? "" : "; see ",
                       build->folder ? "" : build->log);
    }
    if (cli_wants_json(context->cli))
        print_json(made);
    return !failed || error_fail(error, "%u build%s failed", failed, text_plural(failed));
}

static bool add_build(const BuildsContext *context, GError **error)
{
    if (context->variants->len != 1)
        return error_usage(error, "say with --arch and --flavour which one build %s is",
                           context->path);
    Variant variant = g_array_index(context->variants, Variant, 0);
    if (!builder_register(context->builder, context->commit->sha, variant, context->path, error))
        return false;
    BuildRequest request = {.sha = context->commit->sha, .variant = variant, .effort = EFFORT_LOOK};
    g_autoptr(Build) build =
        builder_request(context->builder, &request, cli_cancel(context->cli), NULL);
    return (!build || record_build(context, variant, build, error)) && list_builds(context, error);
}

/* Whether a later build, made with another command for instance, has taken this one's place. */
static bool is_superseded(const GPtrArray *builds, guint index)
{
    const BuildRecord *record = ((const CachedBuild *)builds->pdata[index])->record;
    while (++index < builds->len) {
        const BuildRecord *later = ((const CachedBuild *)builds->pdata[index])->record;
        if (record->arch == later->arch && g_strcmp0(record->flavour, later->flavour) == 0 &&
            g_strcmp0(record->step, later->step) == 0)
            return true;
    }
    return false;
}

/* Shows the log of a step that failed, or else that of the build that was used last. */
static bool show_log(const BuildsContext *context, GError **error)
{
    g_autoptr(GPtrArray) builds = selected_builds(context);
    const CachedBuild *chosen = NULL;
    for (guint i = 0; i < builds->len; i++) {
        const CachedBuild *build = builds->pdata[i];
        if (!is_superseded(builds, i) &&
            (!chosen || !chosen->record->problem || build->record->problem))
            chosen = build;
    }
    if (!chosen)
        return error_fail(error, "there is no build of %.12s; `farm builds make` makes one",
                          context->commit->sha);
    g_autofree char *text = files_read(chosen->log, LARGEST_LOG, NULL, error);
    if (text)
        print_line("%s", g_strchomp(text));
    return text != NULL;
}

static bool drop_builds(const BuildsContext *context, bool only_failed)
{
    g_autoptr(GPtrArray) builds = selected_builds(context);
    int dropped = 0, busy = 0;
    each_in (const CachedBuild, build, builds) {
        if (!only_failed || build->record->problem)
            ++*(build_cache_drop(context->state, build->key) ? &dropped : &busy);
    }
    g_autoptr(json_t) counts = json_pack("{si si}", "dropped", dropped, "in_use", busy);
    if (cli_wants_json(context->cli))
        print_json(counts);
    else
        print_line("Forgot %d build%s%s.", dropped, text_plural(dropped),
                   busy ? ", and left those that are in use" : "");
    return true;
}

static bool retry_builds(const BuildsContext *context, G_GNUC_UNUSED GError **error)
{
    return drop_builds(context, true);
}

static bool remove_builds(const BuildsContext *context, G_GNUC_UNUSED GError **error)
{
    return drop_builds(context, false);
}

static const struct {
    const char *name;
    const char *arguments;
    unsigned min_arguments, max_arguments;
    bool defaults_to_ref; /* With no revision, it means the project's ref, not every commit. */
    bool (*run)(const BuildsContext *context, GError **error);
} actions[] = {
    {"list", "[REV]", 0, 1, false, list_builds},   {"make", "[REV]", 0, 1, true, make_builds},
    {"log", "[REV]", 0, 1, true, show_log},        {"add", "REV PATH", 2, 2, false, add_build},
    {"retry", "[REV]", 0, 1, false, retry_builds}, {"remove", "REV", 1, 1, false, remove_builds},
};

static bool open_context(BuildsContext *context, const CellFilter *filter, const char *revision,
                         bool defaults_to_ref, GError **error)
{
    if (!(context->project = cli_project(error)))
        return false;
    if (!context->project->build)
        return error_usage(error, "farm.toml has no [build]");
    if (!(context->variants = matrix_variants(context->project, filter, error)))
        return false;
    return (!revision && !defaults_to_ref) ||
           ((context->builder = builder_new(context->project, context->state, error)) &&
            builder_fetch(context->builder, cli_cancel(context->cli), error) &&
            (context->commit = repo_resolve(builder_repo(context->builder), revision, error)));
}

static ExitStatus builds(Cli *cli, GError **error)
{
    g_auto(GStrv) archs = NULL;
    g_auto(GStrv) flavours = NULL;
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &archs, "Only this architecture", "ARCH"},
        {"flavour", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flavours, "Only this flavour", "NAME"},
        {0}};
    if (!cli_parse(cli, entries, 0, 3, error))
        return EXIT_USAGE;
    char **words = cli_arguments(cli);
    const char *name = *words ? *words++ : "list";
    size_t chosen = 0;
    while (chosen < G_N_ELEMENTS(actions) && !g_str_equal(actions[chosen].name, name))
        chosen++;
    if (chosen == G_N_ELEMENTS(actions)) {
        error_usage(error, "'%s' is not one of list, make, log, add, retry and remove", name);
        return EXIT_USAGE;
    }
    unsigned count = g_strv_length(words);
    if (count < actions[chosen].min_arguments || count > actions[chosen].max_arguments) {
        error_usage(error, "usage: farm builds %s %s", name, actions[chosen].arguments);
        return EXIT_USAGE;
    }
    g_autofree char *state = cli_state();
    g_auto(BuildsContext) context = {
        .cli = cli, .state = state, .path = count > 1 ? words[1] : NULL};
    CellFilter filter = {.archs = archs, .flavours = flavours};
    return open_context(&context, &filter, words[0], actions[chosen].defaults_to_ref, error) &&
                   actions[chosen].run(&context, error)
               ? EXIT_DONE
               : EXIT_TROUBLE;
}

COMMAND(builds, .name = "builds", .group = GROUP_MAINTAIN,
        .arguments = "[list|make|log|retry|remove [REV] | add REV PATH]",
        .summary = "List, make or forget builds, or register one that was made elsewhere",
        .examples =
            "farm builds\nfarm builds make v2.1 --arch arm32\nfarm builds log\nfarm builds retry\n"
            "farm builds add 4f2c9e1 nightly.tar.zst --arch aarch64",
        .run = builds);
