#include "jobs/project/test_group.h"

#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/project/definitions.h"
#include "jobs/project/settings.h"

#define DEFAULT_TIMEOUT MINUTE

#define SHARED_KEYS                                                                                \
    "command", "runtime", "archs", "configs", "image", "timeout", "weight", "quarantine",          \
        "engine", SETTINGS_KEYS

static void entry_test_free(EntryTest *test)
{
    g_free(test->test.name);
    g_free(test->file);
    g_free(test);
}

Entry *entry_new(Project *project)
{
    Entry *entry = g_new0(Entry, 1);
    entry->project = project;
    entry->images = image_table_find(project->definitions->images, NULL, NULL);
    entry->common = (Test){.timeout = DEFAULT_TIMEOUT, .weight = 1};
    entry->tests =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)entry_test_free);
    g_mutex_init(&entry->lock);
    g_ptr_array_add(project->definitions->entries, entry);
    return entry;
}

void entry_free(Entry *entry)
{
    g_free(entry->name);
    g_strfreev(entry->command);
    g_strfreev(entry->env);
    g_strfreev(entry->pass_env);
    g_strfreev(entry->globs);
    g_strfreev(entry->ignore);
    g_strfreev(entry->quarantine);
    g_clear_pointer(&entry->configs, g_ptr_array_unref);
    g_hash_table_unref(entry->tests);
    g_mutex_clear(&entry->lock);
    g_free(entry);
}

void entry_set_runtime(Entry *entry, Runtime runtime)
{
    entry->runtime = runtime.family
                         ? runtime
                         : presets_guess_runtime(entry->project->presets, entry->command[0]);
    entry->layers[LAYER_FAMILY] = toml_get(entry->runtime.family, "defaults");
    entry->layers[LAYER_RUNTIME] = entry->runtime.variant;
}

/* Whether TEXT is more than a program and its arguments. */
static bool needs_shell(const char *text)
{
    static const char *const built_in[] = {"exit", "exec",   "cd",   ".", ":",
                                           "!",    "ulimit", "kill", NULL};
    g_autofree char *first = g_strndup(text, strcspn(text, " \t"));
    return strpbrk(text, "|&;<>()$`*?[~\n") || strchr(first, '=') ||
           g_strv_contains(built_in, first);
}

static bool read_command(Entry *entry, const Toml *layer, GError **error)
{
    const Toml *value = toml_get(layer, "command");
    if (!value)
        return true;
    if (value->kind == TOML_STRING && needs_shell(value->text)) {
        g_strfreev(entry->command);
        entry->command = g_strdupv((GStrv)STRINGS("/bin/sh", "-c", value->text));
        return true;
    }
    return fields_words(value, NULL, &entry->command, error) &&
           ((entry->command[0] && *entry->command[0]) ||
            toml_fail(value, error, "'command' is empty; name a program"));
}

static bool read_quarantine(Entry *entry, const Toml *layer, GError **error)
{
    const Toml *value = toml_get(layer, "quarantine");
    if (value && value->kind == TOML_ARRAY)
        return fields_more(value, NULL, &entry->quarantine, error);
    return toml_bool(value, NULL, &entry->common.quarantined, error);
}

static bool read_timeout(Entry *entry, const Toml *layer, GError **error)
{
    const Toml *value = toml_get(layer, "timeout");
    entry->common.timeout_given |= value != NULL;
    return toml_time(value, NULL, &entry->common.timeout, error) &&
           (!value || entry->common.timeout > 0 ||
            toml_fail(value, error, "'timeout' is zero; give a time such as \"30s\""));
}

static bool read_engines(Entry *entry, const Toml *layer, GError **error)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        const Toml *value = NULL;
        g_autofree char *name = NULL;
        if (!fields_for_arch(layer, "engine", arch, &value, error) ||
            !toml_text(value, NULL, &name, error))
            return false;
        if (name && !engine_kind_parse(name, &entry->engines[arch], error))
            return toml_locate(value, error);
    }
    return true;
}

static bool read_layer(Entry *entry, const Toml *layer, Runtime *runtime, GError **error)
{
    Definitions *definitions = entry->project->definitions;
    g_autofree char *image = NULL;
    if (!toml_text(layer, "image", &image, error))
        return false;
    if (image && !(entry->images = image_table_find(definitions->images, image, error)))
        return toml_locate(toml_get(layer, "image"), error);

    return read_command(entry, layer, error) && read_engines(entry, layer, error) &&
           presets_read_runtime(entry->project->presets, layer, runtime, error) &&
           fields_archs(layer, "archs", &entry->archs, error) &&
           configs_read_list(definitions->configs, layer, "configs", &entry->configs, error) &&
           read_timeout(entry, layer, error) && read_quarantine(entry, layer, error) &&
           fields_weight(layer, &entry->common.weight, error);
}

/* The first text within VALUE that uses {build}, itself or through VARS. */
static const Toml *find_build_use(const Toml *value, GStrv vars)
{
    if (value->text) {
        g_autofree char *with =
            placeholders_fill(&(Placeholders){.vars = vars, .build = ""}, value->text);
        g_autofree char *without = placeholders_fill(&(Placeholders){.vars = vars}, value->text);
        return g_str_equal(with, without) ? NULL : value;
    }
    each_in (const Toml, item, value->items) {
        const Toml *use = find_build_use(item, vars);
        if (use)
            return use;
    }
    return NULL;
}

static bool check_placeholders(Entry *entry, const Toml *layer, GError **error)
{
    static const struct {
        const char *key;
        Scope scope;
    } templates[] = {
        {"glob", SCOPE_VARIANT},     {"command", SCOPE_COMMAND}, {"env", SCOPE_RUN},
        {"folder", SCOPE_CELL},      {"files", SCOPE_CELL},      {"results", SCOPE_CELL},
        {"crash_files", SCOPE_CELL},
    };
    GStrv vars = entry->project->definitions->vars[0];
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++) {
        const Toml *value = toml_get(layer, templates[i].key);
        /* A default may be meant only for the tests that have a file. */
        bool has_file = entry->globs || layer != entry->layers[LAYER_TEST];
        if (!placeholders_check(value, templates[i].scope, has_file, vars, error))
            return false;
        if (value && !entry->needs_build)
            entry->needs_build = find_build_use(value, vars);
    }
    return true;
}

static bool read_identity(Entry *entry, const Toml *table, GError **error)
{
    if (!toml_text(table, "name", &entry->name, error) ||
        (entry->name && !fields_check_name(toml_get(table, "name"), entry->name, error)))
        return false;
    if (!entry->name)
        entry->name = entry->globs ? g_strdup("") : g_path_get_basename(entry->command[0]);
    if (entry->ignore && !entry->globs)
        return toml_fail(toml_get(table, "ignore"), error, "'ignore' needs a 'glob'; add one");
    if (entry->globs && !entry->globs[0])
        return toml_fail(toml_get(table, "glob"), error, "'glob' is empty; give a pattern");
    return true;
}

static bool read_entry(Project *project, const Toml *root, const Toml *table, GError **error)
{
    Entry *entry = entry_new(project);
    const Toml *defaults = toml_get(root, "defaults");
    entry->layers[LAYER_MATRIX] = toml_get(root, "matrix");
    entry->layers[LAYER_DEFAULTS] = defaults;
    entry->layers[LAYER_TEST] = table;

    Runtime runtime = {0};
    if (!toml_only(table, STRINGS("name", "glob", "ignore", SHARED_KEYS), error) ||
        !toml_texts(table, "glob", &entry->globs, error) ||
        !toml_texts(table, "ignore", &entry->ignore, error) ||
        !presets_read_runtime(project->presets, toml_get(root, "project"), &runtime, error) ||
        !read_engines(entry, entry->layers[LAYER_MATRIX], error) ||
        !read_layer(entry, defaults, &runtime, error) || !read_layer(entry, table, &runtime, error))
        return false;
    if (!entry->command && !entry->globs)
        return toml_require(table, "command", error);
    if (!entry->command)
        entry->command = g_strdupv((GStrv)STRINGS("{file}"));
    entry_set_runtime(entry, runtime);

    return read_identity(entry, table, error) && check_placeholders(entry, table, error) &&
           check_placeholders(entry, defaults, error) && settings_check(table, error) &&
           (toml_get(table, "command") ||
            placeholders_check(toml_get(defaults, "command"), SCOPE_COMMAND, entry->globs != NULL,
                               project->definitions->vars[0], error));
}

bool entry_read_all(Project *project, const Toml *root, GError **error)
{
    const Toml *defaults = toml_get(root, "defaults");
    g_autoptr(GPtrArray) tables = NULL;
    if (!toml_only(defaults, STRINGS(SHARED_KEYS), error) || !settings_check(defaults, error) ||
        !settings_check(toml_get(root, "matrix"), error) ||
        !toml_tables(root, "test", &tables, error))
        return false;
    if (!tables->len)
        return toml_fail(root, error,
                         "there are no tests; add a [[test]] with a name and a command");

    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    each_in (const Toml, table, tables) {
        if (!read_entry(project, root, table, error))
            return false;
        const Entry *entry =
            project->definitions->entries->pdata[project->definitions->entries->len - 1];
        if (!entry->globs && !g_hash_table_add(names, entry->name))
            return toml_fail(toml_get(table, "name") ?: table, error,
                             "two tests are named '%s'; give each its own name", entry->name);
    }
    return true;
}

/* The one EntryTest called NAME, which this takes. */
static EntryTest *intern(Entry *entry, char *name, const char *glob, const char *file)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&entry->lock);
    EntryTest *test = g_hash_table_lookup(entry->tests, name);
    if (test) {
        g_free(name);
        return test;
    }
    test = g_new0(EntryTest, 1);
    *test = (EntryTest){entry->common, entry, glob, g_strdup(file)};
    test->test.name = name;
    test->test.quarantined |= entry->quarantine && suite_matches(entry->quarantine, name);
    g_hash_table_insert(entry->tests, name, test);
    return test;
}

static char *glob_folder(const char *glob, const Placeholders *values)
{
    g_autofree char *fixed = g_strndup(glob, file_glob_fixed_size(glob));
    return placeholders_fill_path(values, fixed);
}

/* Two globs may find one file, but not give one name to two files. */
static bool check_overlap(const EntryTest *test, const char *folder, const Placeholders *values,
                          GError **error)
{
    g_autofree char *other = glob_folder(test->glob, values);
    return g_str_equal(other, folder) ||
           toml_fail(toml_get(test->entry->layers[LAYER_TEST], "glob"), error,
                     "two globs find a '%s'; give each a [[test]] with its own name",
                     test->test.name);
}

static bool add_matches(Entry *entry, const char *glob, const Placeholders *values,
                        GPtrArray *tests, GError **error)
{
    g_autofree char *folder = glob_folder(glob, values);
    g_autofree char *pattern = placeholders_fill(values, glob + file_glob_fixed_size(glob));
    g_autoptr(GPtrArray) files = file_glob(folder, pattern);

    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        if (entry->ignore && suite_matches(entry->ignore, file))
            continue;
        g_autofree char *path = g_utf8_make_valid(file, -1);
        EntryTest *test = intern(entry, g_build_path("/", entry->name, path, NULL), glob, file);
        if (test->glob == glob)
            g_ptr_array_add(tests, test);
        else if (!check_overlap(test, folder, values, error))
            return false;
    }
    return true;
}

GPtrArray *entry_tests(Entry *entry, const Placeholders *values, GError **error)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    for (char **glob = entry->globs; glob && *glob; glob++)
        if (!add_matches(entry, *glob, values, tests, error))
            return NULL;
    if (!tests->len) {
        const char *glob = entry->globs ? entry->globs[0] : NULL;
        g_ptr_array_add(tests,
                        intern(entry, g_strdup(*entry->name ? entry->name : glob), glob, NULL));
    }
    return g_steal_pointer(&tests);
}

const EntryTest *entry_recall(Entry *entry, const Placeholders *values, const char *name)
{
    g_mutex_lock(&entry->lock);
    const EntryTest *test = g_hash_table_lookup(entry->tests, name);
    g_mutex_unlock(&entry->lock);

    g_autofree char *file = test ? entry_test_file(test, values) : NULL;
    return file && g_file_test(file, G_FILE_TEST_EXISTS) ? test : NULL;
}

char *entry_test_file(const EntryTest *test, const Placeholders *values)
{
    if (!test->file)
        return NULL;
    g_autofree char *folder = glob_folder(test->glob, values);
    return g_build_filename(folder, test->file, NULL);
}
