#include "jobs/project/build_spec.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/project/build_script.h"
#include "jobs/project/fields.h"

/* The keys that [build] may set for all of its steps. */
#define COMMON_KEYS "container", "env", "pass_env", "timeout", "incremental", "files", "on_workers"

static void source_free(RepoSpec *source)
{
    g_free(source->name);
    g_free(source->origin);
    g_free(source->ref);
    g_free(source->path);
    g_free(source);
}

static void step_free(BuildStep *step)
{
    g_free(step->name);
    g_strfreev(step->command);
    g_strfreev(step->container);
    g_strfreev(step->env);
    g_strfreev(step->pass_env);
    g_strfreev(step->paths);
    g_strfreev(step->files);
    g_free(step->revision);
    g_free(step);
}

void build_spec_free(BuildSpec *build_spec)
{
    if (!build_spec)
        return;
    g_free(build_spec->folder);
    g_ptr_array_unref(build_spec->sources);
    g_ptr_array_unref(build_spec->steps);
    g_clear_pointer(&build_spec->fetch, step_free);
    g_free(build_spec);
}

bool build_step_is_product(const BuildStep *step)
{
    return !step->tests && !step->revision;
}

bool build_step_checks_out(const BuildStep *step, unsigned index)
{
    return index == 0 || step->reads >> index & 1;
}

char *build_spec_variable(const char *prefix, const char *name)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    return g_strconcat(prefix, g_strdelimit(upper, "-.", '_'), NULL);
}

/* Names become folders and variables. TAKEN holds the earlier ones, and gains this one. */
static bool read_name(const Toml *table, GPtrArray *taken, char **name, GError **error)
{
    if (!toml_require(table, "name", error) || !toml_text(table, "name", name, error))
        return false;
    const Toml *place = toml_get(table, "name");
    if (!g_regex_match_simple("\\A[A-Za-z0-9][A-Za-z0-9_.-]{0,63}\\z", *name, G_REGEX_RAW, 0))
        return toml_fail(place, error, "a name is up to 64 letters, digits, '-', '_' and '.'");

    g_autofree char *variable = build_spec_variable("", *name);
    each_in (char, other, taken) {
        g_autofree char *other_variable = build_spec_variable("", other);
        if (g_str_equal(variable, other_variable))
            return toml_fail(place, error, "the name '%s' is already taken", other);
    }
    g_ptr_array_add(taken, *name);
    return true;
}

/* Sets a bit for each of NAMES that the list at KEY holds. */
static bool read_set(const Toml *table, const char *key, GPtrArray *names, const char *what,
                     uint64_t *set, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(table, key, &items, error))
        return false;
    if (toml_get(table, key))
        *set = 0;
    each_in (Toml, item, items) {
        const char *const *choices = list_strings(names);
        int index = text_index(item->text, choices, names->len);
        if (index < 0) {
            g_autofree char *hint = text_suggest(item->text, choices);
            return toml_fail(item, error, "there is no %s '%s'%s", what, item->text, hint);
        }
        *set |= (uint64_t)1 << index;
    }
    return true;
}

static bool read_revision(const Toml *table, const char *key, char **revision, GError **error)
{
    if (!toml_text(table, key, revision, error))
        return false;
    return !*revision || (**revision && **revision != '-') ||
           toml_fail(toml_get(table, key), error, "'%s' is not a branch, tag or commit", *revision);
}

static bool read_origin(const Toml *table, const char *folder, RepoSpec *source, GError **error)
{
    if (!toml_require(table, "repo", error) || !toml_text(table, "repo", &source->origin, error) ||
        !read_revision(table, "ref", &source->ref, error))
        return false;
    if (!*source->origin)
        return toml_fail(toml_get(table, "repo"), error, "repo must be a path or a URL");
    /* As for git, a colon before any slash makes it a URL. */
    return source->origin[strcspn(source->origin, ":/")] == ':' ||
           toml_path(table, "repo", folder, &source->origin, error);
}

static RepoSpec *add_source(BuildSpec *build_spec)
{
    RepoSpec *source = g_new0(RepoSpec, 1);
    source->ref = g_strdup("HEAD");
    g_ptr_array_add(build_spec->sources, source);
    return source;
}

/* Rewrites PATH in its plain form. False unless it lies below the top of a checkout. */
static bool tidy_inner_path(char **path)
{
    g_autofree char *whole = g_canonicalize_filename(*path, "/\n");
    if (!g_str_has_prefix(whole, "/\n/"))
        return false;
    g_free(*path);
    *path = g_strdup(whole + 3);
    return true;
}

static bool read_other_source(BuildSpec *build_spec, const Toml *table, GPtrArray *names,
                              GError **error)
{
    RepoSpec *source = add_source(build_spec);
    if (build_spec->sources->len > BUILD_MOST_SOURCES)
        return toml_fail(table, error, "the limit is %d repositories", BUILD_MOST_SOURCES);
    if (!toml_only(table, STRINGS("name", "repo", "ref", "pinned", "path"), error) ||
        !read_name(table, names, &source->name, error) ||
        !read_origin(table, build_spec->folder, source, error) ||
        !toml_bool(table, "pinned", &source->pinned, error) ||
        !toml_text(table, "path", &source->path, error))
        return false;
    return !source->path || tidy_inner_path(&source->path) ||
           toml_fail(toml_get(table, "path"), error, "path must be a folder inside the checkout");
}

static bool read_sources(BuildSpec *build_spec, const Toml *root, GPtrArray *names, GError **error)
{
    RepoSpec *own = add_source(build_spec);
    own->name = g_strdup("project");
    g_ptr_array_add(names, own->name);

    g_autoptr(GPtrArray) others = NULL;
    if (!read_origin(toml_get(root, "project"), build_spec->folder, own, error) ||
        !toml_tables(root, "repo", &others, error))
        return false;
    each_in (Toml, table, others)
        if (!read_other_source(build_spec, table, names, error))
            return false;
    return true;
}

/* A string is a script for the shell, which stops at the first command that fails. */
static bool read_command(const Toml *table, const char *key, GStrv *command, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!toml_require(table, key, error) || !toml_texts(table, key, command, error))
        return false;
    if (!**command || !*g_strstrip(**command))
        return toml_fail(value, error, "%s is empty", key);
    if (value->kind != TOML_ARRAY) {
        g_auto(GStrv) script = *command;
        *command = build_script_command(script[0]);
    }
    return true;
}

static bool read_files(const Toml *table, const char *folder, BuildStep *step, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(table, "files", &items, error))
        return false;
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    g_strv_builder_addv(files, (const char **)step->files);
    each_in (Toml, item, items) {
        g_autofree char *path = NULL;
        if (!toml_path(item, NULL, folder, &path, error))
            return false;
        g_strv_builder_add(files, path);
    }
    g_strfreev(step->files);
    step->files = g_strv_builder_end(files);
    return true;
}

static bool read_common(const Toml *table, const char *folder, BuildStep *step, GError **error)
{
    return fields_words(table, "container", &step->container, error) &&
           read_files(table, folder, step, error) &&
           fields_extend_list(table, "pass_env", &step->pass_env, error) &&
           toml_env(table, "env", &step->env, error) &&
           toml_time(table, "timeout", &step->timeout, error) &&
           toml_bool(table, "incremental", &step->incremental, error) &&
           toml_bool(table, "on_workers", &step->on_workers, error) &&
           (!(step->incremental && step->on_workers) ||
            toml_fail(table, error,
                      "an incremental step keeps its tree here, so it cannot be on_workers"));
}

/* In a pathspec the first match decides, so exclusions go first. */
static bool read_paths(const Toml *table, BuildStep *step, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(table, "paths", &items, error))
        return false;
    g_autoptr(GPtrArray) paths = list_new(g_free);
    unsigned exclusions = 0;
    each_in (Toml, item, items) {
        bool excluded = *item->text == '!';
        g_autofree char *path =
            g_strdup(g_str_equal(item->text, ".") ? "*" : item->text + excluded);
        if (!tidy_inner_path(&path))
            return toml_fail(item, error, "'%s' is not a path inside the repository", item->text);
        g_ptr_array_insert(paths, excluded ? (int)exclusions++ : -1,
                           g_strconcat(excluded ? "!" : "", path, NULL));
    }
    if (exclusions && exclusions == paths->len)
        g_ptr_array_add(paths, g_strdup("*"));
    g_ptr_array_add(paths, NULL);
    g_strfreev(step->paths);
    step->paths = g_strdupv((GStrv)paths->pdata);
    return true;
}

static BuildStep *step_new(const char *name)
{
    BuildStep *step = g_new0(BuildStep, 1);
    *step = (BuildStep){.name = g_strdup(name),
                        .container = g_new0(char *, 1),
                        .env = g_new0(char *, 1),
                        .pass_env = g_new0(char *, 1),
                        .paths = g_new0(char *, 1),
                        .files = g_new0(char *, 1),
                        .reads = UINT64_MAX,
                        .timeout = 4 * HOUR};
    return step;
}

/* A step reads every earlier one unless it says otherwise; a shared one, every shared one. */
static bool read_needs(const BuildSpec *build_spec, const Toml *table, GPtrArray *earlier,
                       BuildStep *step, GError **error)
{
    uint64_t allowed = 0;
    for (unsigned i = 0; i < earlier->len; i++)
        if (!step->shared || ((BuildStep *)build_spec->steps->pdata[i])->shared)
            allowed |= (uint64_t)1 << i;
    step->needs = allowed;
    return read_set(table, "needs", earlier, "earlier step", &step->needs, error) &&
           (!(step->needs & ~allowed) ||
            toml_fail(toml_get(table, "needs"), error, "a shared step can only need shared steps"));
}

static bool read_steps(BuildSpec *build_spec, const Toml *build, GPtrArray *sources, GError **error)
{
    g_autoptr(GPtrArray) tables = NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (!toml_tables(build, "step", &tables, error))
        return false;
    if (tables->len > BUILD_MOST_STEPS)
        return toml_fail(build, error, "the limit is %d build steps", BUILD_MOST_STEPS);

    each_in (Toml, table, tables) {
        BuildStep *step = step_new(NULL);
        g_ptr_array_add(build_spec->steps, step);
        if (!toml_only(table,
                       STRINGS("name", "command", "paths", "needs", "repos", "shared", "revision",
                               "tests", COMMON_KEYS),
                       error) ||
            !read_command(table, "command", &step->command, error) ||
            !read_common(build, build_spec->folder, step, error) ||
            !read_common(table, build_spec->folder, step, error) ||
            !read_paths(table, step, error) || !toml_bool(table, "shared", &step->shared, error) ||
            !toml_bool(table, "tests", &step->tests, error) ||
            !read_revision(table, "revision", &step->revision, error) ||
            !read_set(table, "repos", sources, "repository", &step->reads, error) ||
            !read_needs(build_spec, table, names, step, error) ||
            !read_name(table, names, &step->name, error))
            return false;
    }
    return true;
}

static bool read_short_form(BuildSpec *build_spec, const Toml *build, GError **error)
{
    BuildStep *step = step_new("build");
    g_ptr_array_add(build_spec->steps, step);
    return read_command(build, "command", &step->command, error) &&
           read_common(build, build_spec->folder, step, error) && read_paths(build, step, error);
}

static bool read_fetch(BuildSpec *build_spec, const Toml *build, GError **error)
{
    BuildStep *step = build_spec->fetch = step_new("fetch");
    return read_command(build, "fetch", &step->command, error) &&
           fields_extend_list(build, "pass_env", &step->pass_env, error) &&
           toml_env(build, "env", &step->env, error) &&
           toml_time(build, "timeout", &step->timeout, error);
}

static bool read_build(BuildSpec *build_spec, const Toml *build, GPtrArray *sources, GError **error)
{
    if (!toml_only(build, STRINGS("command", "step", "paths", "fetch", "submodules", COMMON_KEYS),
                   error) ||
        !toml_bool(build, "submodules", &build_spec->submodules, error) ||
        (toml_get(build, "fetch") && !read_fetch(build_spec, build, error)) ||
        !read_steps(build_spec, build, sources, error))
        return false;

    const Toml *short_form = toml_get(build, "command") ?: toml_get(build, "paths");
    if (short_form && build_spec->steps->len)
        return toml_fail(short_form, error, "with [[build.step]], '%s' belongs in a step",
                         short_form->key);
    if (build_spec->steps->len || (build_spec->fetch && !short_form))
        return true;
    return read_short_form(build_spec, build, error);
}

static bool read_bisect(const Toml *root, BisectSettings *settings, GError **error)
{
    const Toml *table = NULL;
    return toml_table(root, "bisect", &table, error) &&
           toml_only(table, STRINGS("auto", "share", "confidence", "budget", "first_parent"),
                     error) &&
           toml_bool(table, "auto", &settings->automatic, error) &&
           toml_number(table, "share", 0.01, 0.9, &settings->share, error) &&
           toml_number(table, "confidence", 0.6, 0.9999, &settings->confidence, error) &&
           toml_time(table, "budget", &settings->budget, error) &&
           toml_bool(table, "first_parent", &settings->first_parent, error);
}

bool build_spec_read(const Toml *root, const char *folder, BuildSpec **build_spec, GError **error)
{
    const Toml *project = NULL;
    const Toml *build = NULL;
    BisectSettings bisect = BISECT_DEFAULTS;
    if (!toml_table(root, "project", &project, error) ||
        !toml_table(root, "build", &build, error) || !read_bisect(root, &bisect, error))
        return false;

    const Toml *origin = toml_get(project, "repo");
    const Toml *orphan = build ?: toml_get(root, "repo");
    if (!origin)
        return !orphan ||
               toml_fail(orphan, error, "there is nothing to build: set repo in [project]");
    if (!build)
        return toml_fail(origin, error,
                         "a repo needs a [build] with a command; to test existing binaries, "
                         "leave both out");

    g_autoptr(BuildSpec) made = g_new(BuildSpec, 1);
    *made = (BuildSpec){.folder = g_strdup(folder),
                        .sources = list_new(source_free),
                        .steps = list_new(step_free),
                        .submodules = true,
                        .bisect = bisect};
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    if (!read_sources(made, root, sources, error) || !read_build(made, build, sources, error))
        return false;
    *build_spec = g_steal_pointer(&made);
    return true;
}
