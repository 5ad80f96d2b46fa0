/* Which cells there are. matrix_job.c turns one into a job. */
#include "jobs/project/matrix.h"

#include "base/list.h"
#include "base/text.h"
#include "jobs/guest.h"
#include "jobs/project/exclusions.h"
#include "jobs/project/found_tests.h"

enum {
    CELL_LIMIT = 4000000 /* For an architecture, over all flavours. */
};

/* A CellFilter with its names looked up. */
typedef struct {
    ArchSet archs;       /* Empty for all. */
    GPtrArray *flavours; /* Flavour; empty for all. */
    GPtrArray *configs;  /* Config; empty for all. */
    GPtrArray *unlisted; /* Config: those of `configs` that the project does not list. */
    GStrv tests;         /* NULL for all. */
    bool awaits_commit;  /* Globs will be matched against a commit, and not the checkout. */
} ResolvedFilter;

static void resolved_filter_clear(ResolvedFilter *resolved)
{
    g_ptr_array_unref(resolved->flavours);
    g_ptr_array_unref(resolved->configs);
    g_ptr_array_unref(resolved->unlisted);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ResolvedFilter, resolved_filter_clear)

static bool contains(GPtrArray *list, const void *item)
{
    return list && g_ptr_array_find(list, item, NULL);
}

/* NAMES, which may be NULL, with each comma-separated list taken apart. */
static GStrv split_commas(GStrv names)
{
    g_autofree char *joined = names ? g_strjoinv(",", names) : g_strdup("");
    return g_strsplit(joined, ",", -1);
}

static bool resolve_configs(const Project *project, GStrv names, ResolvedFilter *resolved,
                            GError **error)
{
    const Definitions *definitions = project->definitions;
    for (; *names; names++) {
        const Config *config = configs_get(definitions->configs, *names, error);
        if (!config)
            return false;
        bool listed =
            contains(definitions->matrix_configs, config) || contains(resolved->configs, config);
        each_in (const TestGroup, group, project->test_groups)
            listed = listed || contains(group->configs, config);
        g_ptr_array_add(resolved->configs, (Config *)config);
        if (!listed)
            g_ptr_array_add(resolved->unlisted, (Config *)config);
    }
    return true;
}

static bool resolve_flavours(const Project *project, GStrv names, ResolvedFilter *resolved,
                             GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    each_in (const Flavour, flavour, project->definitions->flavours)
        g_ptr_array_add(known, flavour->name);

    for (; *names; names++) {
        const Flavour *flavour = matrix_flavour(project, *names);
        if (!flavour) {
            g_autofree char *all = g_strjoinv(", ", (GStrv)list_strings(known));
            return error_usage(error, "unknown flavour '%s'; choose from %s", *names, all);
        }
        g_ptr_array_add(resolved->flavours, (Flavour *)flavour);
    }
    return true;
}

static bool resolve_filter(const Project *project, const CellFilter *filter,
                           ResolvedFilter *resolved, GError **error)
{
    filter = filter ?: &(CellFilter){0};
    *resolved = (ResolvedFilter){0,
                                 g_ptr_array_new(),
                                 g_ptr_array_new(),
                                 g_ptr_array_new(),
                                 filter->tests && *filter->tests ? filter->tests : NULL,
                                 false};
    g_auto(GStrv) archs = split_commas(filter->archs);
    g_auto(GStrv) configs = split_commas(filter->configs);
    g_auto(GStrv) flavours = split_commas(filter->flavours);

    for (char **name = archs; *name; name++) {
        Arch arch;
        if (!arch_parse(*name, &arch, error))
            return false;
        resolved->archs |= ARCH_BIT(arch);
    }
    return resolve_configs(project, configs, resolved, error) &&
           resolve_flavours(project, flavours, resolved, error);
}

/* Empty if farm.toml names none and builds nothing. Each test then runs on its program's
 * architecture. */
static ArchSet stated_archs(const Project *project, const TestGroup *group)
{
    ArchSet matrix = group->definitions->archs;
    return group->archs ?: matrix ?: project->build ? ARCHS_ALL : 0;
}

static bool group_allows(const Project *project, const TestGroup *group, Arch arch)
{
    return (stated_archs(project, group) ?: ARCHS_ALL) & (group->definitions->archs ?: ARCHS_ALL) &
           ARCH_BIT(arch);
}

/* Whether ARCH is that of the test's program: of its file if it has one, else of its image's
 * shell, else the host's. */
static bool is_own_arch(const Project *project, const Cell *cell, const RevisionFiles *files)
{
    const TestGroup *group = ((const GroupTest *)cell->test)->group;
    const ImageSpec *spec = &group->images[cell->arch];
    Image image = {.root = spec->kind == IMAGE_FOLDER ? spec->path : NULL};
    g_autoptr(Job) job = matrix_job(project, cell, image.root ? &image : NULL, files, NULL);

    const char *const programs[] = {job->command[0], "/bin/sh"};
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        g_autofree char *host = guest_to_host(job, programs[i]);
        Arch arch;
        if (host && arch_of_file(host, &arch, NULL))
            return arch == cell->arch;
    }
    return cell->arch == arch_host();
}

static bool is_excluded(const GPtrArray *exclusions, const Config *config)
{
    each_in (const Exclusion, exclusion, exclusions)
        if (!exclusion->configs || fields_match_globs(exclusion->configs, config->name))
            return true;
    return false;
}

/* The exclusions that hold for CELL, whatever its config. */
static void find_exclusions(const Project *project, const Cell *cell, GPtrArray *found)
{
    const Test *whole = ((const GroupTest *)cell->test)->whole;
    g_ptr_array_set_size(found, 0);
    each_in (Exclusion, exclusion, project->exclusions)
        if ((exclusion->archs & ARCH_BIT(cell->arch)) &&
            (!exclusion->flavours ||
             fields_match_globs(exclusion->flavours, cell->flavour->name)) &&
            (!exclusion->tests || fields_match_globs(exclusion->tests, cell->test->name) ||
             (whole && fields_match_globs(exclusion->tests, whole->name))))
            g_ptr_array_add(found, exclusion);
}

static GPtrArray *group_configs(const TestGroup *group, const ResolvedFilter *resolved)
{
    GPtrArray *configs = g_ptr_array_new();
    each_in (Config, config, group->configs ?: group->definitions->matrix_configs)
        if (!resolved->configs->len || contains(resolved->configs, config))
            g_ptr_array_add(configs, config);
    if (!group->configs)
        g_ptr_array_extend(configs, resolved->unlisted, NULL, NULL);
    return configs;
}

typedef struct {
    const Project *project;
    Variant variant;
    const RevisionFiles *files;
    const ResolvedFilter *resolved;
    GHashTable *names; /* Of the tests so far. */
    GArray *cells;
    uint64_t upper_count; /* Counted for CELL_LIMIT, with excluded cells and all flavours. */
} CellList;

static bool is_chosen(const CellList *listing, const GroupTest *test)
{
    const ResolvedFilter *resolved = listing->resolved;
    /* Until a build is made, any name may be among those that will be found in it. */
    bool unknown =
        (test->glob && (resolved->awaits_commit || (!test->file && test->group->needs_build))) ||
        (test_group_finds_tests(test->group) && !(listing->files && listing->files->inventory));
    return !resolved->tests || fields_match_globs(resolved->tests, test->test.name) ||
           fields_match_globs(resolved->tests, test->group->name) ||
           (test->whole && fields_match_globs(resolved->tests, test->whole->name)) || unknown;
}

static bool runs_on(const TestSearch *search, const GroupTest *test)
{
    const Project *project = search->project;
    Cell cell = {&test->test, search->variant.arch, project->definitions->matrix_configs->pdata[0],
                 search->variant.flavour};
    return group_allows(project, search->group, cell.arch) &&
           (stated_archs(project, search->group) || is_own_arch(project, &cell, search->files));
}

/* The group's GroupTests that run on this architecture, each split into its cases. */
static GPtrArray *list_tests(const TestSearch *search, GError **error)
{
    g_autoptr(GPtrArray) wholes = found_tests_whole(search, error);
    g_autoptr(GPtrArray) tests = wholes ? g_ptr_array_new() : NULL;
    for (guint i = 0; wholes && i < wholes->len; i++) {
        if (!runs_on(search, wholes->pdata[i]))
            continue;
        g_autoptr(GPtrArray) parts = found_tests_split(search, wholes->pdata[i], error);
        if (!parts)
            return NULL;
        g_ptr_array_extend(tests, parts, NULL, NULL);
    }
    return g_steal_pointer(&tests);
}

static bool list_group(CellList *listing, TestGroup *group, GError **error)
{
    const Project *project = listing->project;
    Placeholders values = test_group_placeholders(group, listing->variant, listing->files);
    if (group->needs_build && !project->build && !values.build)
        return toml_fail(group->needs_build, error,
                         "{build} stands for nothing here; add a [build], or give --build DIR");
    if (group->needs_source && !values.source && (!project->build || values.build))
        return toml_fail(group->needs_source, error,
                         "{source} stands for nothing here; it needs a repo in [project], and with "
                         "--build, one that is a checkout");

    g_autoptr(GPtrArray) tests =
        list_tests(&(TestSearch){project, group, listing->variant, listing->files}, error);
    g_autoptr(GPtrArray) configs = group_configs(group, listing->resolved);
    g_autoptr(GPtrArray) exclusions = g_ptr_array_new();
    if (!tests)
        return false;
    listing->upper_count +=
        (uint64_t)tests->len * configs->len * project->definitions->flavours->len;
    if (listing->upper_count > CELL_LIMIT)
        return toml_fail(group->layers[LAYER_TEST], error,
                         "with this test, %s has more than %d cells; split the farm",
                         arch_name(listing->variant.arch), CELL_LIMIT);

    each_in (const GroupTest, test, tests) {
        Cell cell = {&test->test, listing->variant.arch,
                     project->definitions->matrix_configs->pdata[0], listing->variant.flavour};
        if (!is_chosen(listing, test))
            continue;
        if (!g_hash_table_add(listing->names, test->test.name))
            return toml_fail(group->layers[LAYER_TEST], error,
                             "two tests are named '%s'; give this [[test]] its own name",
                             test->test.name);
        find_exclusions(project, &cell, exclusions);
        each_in (const Config, config, configs) {
            cell.config = config;
            if (!is_excluded(exclusions, config))
                g_array_append_val(listing->cells, cell);
        }
    }
    return true;
}

static GArray *list_cells(const Project *project, Variant variant, const RevisionFiles *files,
                          const ResolvedFilter *resolved, GError **error)
{
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(Cell));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    CellList listing = {project, variant, files, resolved, names, cells, 0};
    each_in (TestGroup, group, project->test_groups)
        if (group_allows(project, group, variant.arch) && !list_group(&listing, group, error))
            return NULL;
    return g_steal_pointer(&cells);
}

GArray *matrix_cells(Project *project, Variant variant, const RevisionFiles *files,
                     const CellFilter *filter, GError **error)
{
    g_auto(ResolvedFilter) resolved = {0};
    return resolve_filter(project, filter, &resolved, error)
               ? list_cells(project, variant, files, &resolved, error)
               : NULL;
}

GHashTable *matrix_test_names(const Project *project, Variant variant, const RevisionFiles *files,
                              GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    each_in (TestGroup, group, project->test_groups) {
        TestSearch search = {project, group, variant, files};
        g_autoptr(GPtrArray) wholes = found_tests_whole(&search, error);
        g_autoptr(GPtrArray) parts = !wholes        ? NULL
                                     : group->cases ? list_tests(&search, error)
                                                    : g_ptr_array_new();
        if (!parts)
            return NULL;
        g_ptr_array_extend(parts, wholes, NULL, NULL);
        each_in (const GroupTest, test, parts)
            g_hash_table_add(names, test->test.name);
    }
    return g_steal_pointer(&names);
}

/* Whether it is worth a build. A mistake is left for matrix_cells() to report. */
static bool may_have_cells(const Project *project, Variant variant, const ResolvedFilter *resolved)
{
    g_autoptr(GArray) cells = list_cells(project, variant, NULL, resolved, NULL);
    return !cells || cells->len;
}

static bool refuse_filter(const Project *project, const ResolvedFilter *resolved, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    each_in (const TestGroup, group, project->test_groups)
        g_ptr_array_add(names, group->name);
    const char *const *known = list_strings(names);

    if (resolved->tests && text_index(resolved->tests[0], known, names->len) < 0) {
        g_autofree char *near = text_suggest(resolved->tests[0], known);
        return error_usage(error, "no cell has a test that matches '%s'%s", resolved->tests[0],
                           *near ? near : "; `farm plan` lists the cells");
    }
    return error_usage(error, "the matrix has no cell that is chosen and not excluded; `farm plan` "
                              "lists the cells");
}

GArray *matrix_variants(const Project *project, const CellFilter *filter, GError **error)
{
    g_auto(ResolvedFilter) resolved = {0};
    if (!resolve_filter(project, filter, &resolved, error))
        return NULL;
    resolved.awaits_commit = project->build != NULL;

    g_autoptr(GArray) variants = g_array_new(FALSE, FALSE, sizeof(Variant));
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        if (resolved.archs && !(resolved.archs & ARCH_BIT(arch)))
            continue;
        if (resolved.archs && !((project->definitions->archs ?: ARCHS_ALL) & ARCH_BIT(arch))) {
            error_format(error, ERROR_USAGE, "the matrix lacks %s; add it to 'archs' in farm.toml",
                         arch_name(arch));
            return NULL;
        }
        each_in (const Flavour, flavour, project->definitions->flavours) {
            Variant variant = {arch, flavour};
            if ((!resolved.flavours->len || contains(resolved.flavours, flavour)) &&
                may_have_cells(project, variant, &resolved))
                g_array_append_val(variants, variant);
        }
    }
    return variants->len || refuse_filter(project, &resolved, error) ? g_steal_pointer(&variants)
                                                                     : NULL;
}

static const GroupTest *find_test(TestGroup *group, const Placeholders *values, const char *name)
{
    if (group->globs ? !g_str_has_prefix(name, group->name) : !g_str_equal(name, group->name))
        return NULL;
    const GroupTest *known = test_group_find_known(group, values, name);
    g_autoptr(GPtrArray) tests = known ? NULL : test_group_tests(group, values, NULL);
    for (guint i = 0; tests && i < tests->len; i++)
        if (g_str_equal(((const Test *)tests->pdata[i])->name, name))
            return tests->pdata[i];
    return known;
}

/* Lists the cases only of the programs that NAME may be part of. */
static const GroupTest *find_in_build(const TestSearch *search, const char *name)
{
    g_autoptr(GPtrArray) wholes =
        g_str_has_prefix(name, search->group->name) ? found_tests_whole(search, NULL) : NULL;
    for (guint i = 0; wholes && i < wholes->len; i++) {
        const GroupTest *whole = wholes->pdata[i];
        if (g_str_equal(whole->test.name, name))
            return whole;
        g_autoptr(GPtrArray) parts =
            g_str_has_prefix(name, whole->test.name) && name[strlen(whole->test.name)] == '/'
                ? found_tests_split(search, whole, NULL)
                : NULL;
        for (guint j = 0; parts && j < parts->len; j++)
            if (g_str_equal(((const Test *)parts->pdata[j])->name, name))
                return parts->pdata[j];
    }
    return NULL;
}

bool matrix_find(Project *project, const char *test, Arch arch, const char *config,
                 const char *flavour, const RevisionFiles *files, Cell *cell, GError **error)
{
    *cell = (Cell){NULL, arch, configs_get(project->definitions->configs, config, NULL),
                   matrix_flavour(project, flavour)};
    if (!cell->config)
        return error_set(error, ERROR_NOT_FOUND, "farm.toml has no config '%s'", config);
    if (!cell->flavour)
        return error_set(error, ERROR_NOT_FOUND, "farm.toml has no flavour '%s'", flavour);

    each_in (TestGroup, group, project->test_groups) {
        TestSearch search = {project, group, {arch, cell->flavour}, files};
        Placeholders values = test_group_placeholders(group, search.variant, files);
        cell->test =
            (const Test *)(test_group_finds_tests(group) ? find_in_build(&search, test)
                                                         : find_test(group, &values, test));
        if (cell->test)
            return true;
    }
    return error_set(error, ERROR_NOT_FOUND, "there is no test '%s' in %s", test,
                     files && files->build ? "farm.toml or this build" : "farm.toml");
}

const Flavour *matrix_flavour(const Project *project, const char *name)
{
    return definitions_flavour(project->definitions, name);
}

const char *matrix_emulator(const Project *project, Arch arch)
{
    return project->definitions->emulators[arch];
}

EngineKind cell_engine(const Cell *cell)
{
    return ((const GroupTest *)cell->test)->group->engines[cell->arch];
}

const ImageSpec *cell_image(const Cell *cell)
{
    return &((const GroupTest *)cell->test)->group->images[cell->arch];
}
