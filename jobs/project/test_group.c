#include "jobs/project/test_group.h"

#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"
#include "jobs/mounts.h"
#include "jobs/project/settings.h"
#include "jobs/wrapped_command.h"

#define DEFAULT_TIMEOUT MINUTE

#define SHARED_KEYS                                                                                \
    "command", "runtime", "archs", "configs", "image", "timeout", "weight", "quarantine",          \
        "engine", SETTINGS_KEYS

static void group_test_free(GroupTest *test)
{
    g_free(test->test.name);
    g_free(test->file);
    g_free(test);
}

TestGroup *test_group_new(const Definitions *definitions)
{
    TestGroup *group = g_new0(TestGroup, 1);
    group->definitions = definitions;
    group->images = image_table_find(definitions->images, NULL, NULL);
    group->common = (Test){.timeout = DEFAULT_TIMEOUT, .weight = 1};
    group->tests =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)group_test_free);
    g_mutex_init(&group->lock);
    return group;
}

void test_group_free(TestGroup *group)
{
    g_free(group->name);
    g_strfreev(group->command);
    g_strfreev(group->env);
    g_strfreev(group->pass_env);
    g_free(group->from_folder);
    g_clear_pointer(&group->cases, framework_choice_free);
    g_strfreev(group->globs);
    g_strfreev(group->ignore);
    g_strfreev(group->quarantine);
    g_clear_pointer(&group->configs, g_ptr_array_unref);
    g_hash_table_unref(group->tests);
    g_mutex_clear(&group->lock);
    g_free(group);
}

void test_group_set_runtime(TestGroup *group, Runtime runtime)
{
    group->runtime =
        runtime.family
            ? runtime
            : presets_guess_runtime(group->definitions->presets,
                                    group->command[wrapped_command_program(group->command)]);
    group->layers[LAYER_FAMILY] = toml_get(group->runtime.family, "defaults");
    group->layers[LAYER_RUNTIME] = group->runtime.variant;
}

Placeholders test_group_placeholders(const TestGroup *group, Variant variant,
                                     const RevisionFiles *files)
{
    files = files ?: &(RevisionFiles){0};
    return (Placeholders){.arch = variant.arch,
                          .project = group->definitions->folder,
                          .build = files->build,
                          .source = files->source,
                          .redirects = files->redirects,
                          .flavour = variant.flavour->name,
                          .vars = group->definitions->vars[variant.arch]};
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

/* A script of several lines stops at the first that fails, or only the last would count. One that
 * reads $? checks for itself. */
static const char *shell_option(const char *script)
{
    g_autofree char *lines = g_strstrip(g_strdup(script));
    return strchr(lines, '\n') && !strstr(lines, "$?") ? "-ec" : "-c";
}

static bool read_command(TestGroup *group, const Toml *layer, GError **error)
{
    const Toml *value = toml_get(layer, "command");
    if (!value)
        return true;
    if (value->kind == TOML_STRING && needs_shell(value->text)) {
        g_strfreev(group->command);
        group->command =
            g_strdupv((GStrv)STRINGS("/bin/sh", shell_option(value->text), value->text));
        return true;
    }
    return fields_words(value, NULL, &group->command, error) &&
           ((group->command[0] && *group->command[0]) ||
            toml_fail(value, error, "'command' is empty; name a program"));
}

static bool read_quarantine(TestGroup *group, const Toml *layer, GError **error)
{
    const Toml *value = toml_get(layer, "quarantine");
    if (value && value->kind == TOML_ARRAY)
        return fields_extend_list(value, NULL, &group->quarantine, error);
    if (value)
        g_clear_pointer(&group->quarantine, g_strfreev);
    return toml_bool(value, NULL, &group->common.quarantined, error);
}

static bool read_timeout(TestGroup *group, const Toml *layer, GError **error)
{
    const Toml *value = toml_get(layer, "timeout");
    group->common.timeout_given |= value != NULL;
    return toml_time(value, NULL, &group->common.timeout, error) &&
           (!value || group->common.timeout > 0 ||
            toml_fail(value, error, "'timeout' is zero; give a time such as \"30s\""));
}

static bool read_engines(TestGroup *group, const Toml *layer, GError **error)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        const Toml *value = NULL;
        g_autofree char *name = NULL;
        if (!fields_for_arch(layer, "engine", arch, &value, error) ||
            !toml_text(value, NULL, &name, error))
            return false;
        if (name && !engine_kind_parse(name, &group->engines[arch], error))
            return toml_locate(value, error);
    }
    return true;
}

static bool read_layer(TestGroup *group, const Toml *layer, Runtime *runtime, GError **error)
{
    const Definitions *definitions = group->definitions;
    g_autofree char *image = NULL;
    if (!toml_text(layer, "image", &image, error))
        return false;
    if (image && !(group->images = image_table_find(definitions->images, image, error)))
        return toml_locate(toml_get(layer, "image"), error);

    return read_command(group, layer, error) && read_engines(group, layer, error) &&
           presets_read_runtime(group->definitions->presets, layer, runtime, error) &&
           fields_archs(layer, "archs", &group->archs, error) &&
           configs_read_list(definitions->configs, layer, "configs", &group->configs, error) &&
           read_timeout(group, layer, error) && read_quarantine(group, layer, error) &&
           fields_weight(layer, &group->common.weight, error);
}

/* The first text within VALUE that uses a placeholder that SOUGHT sets, itself or through a var. */
static const Toml *find_use(const Toml *value, const Placeholders *sought)
{
    if (value->text) {
        g_autofree char *with = placeholders_fill(sought, value->text);
        g_autofree char *without =
            placeholders_fill(&(Placeholders){.vars = sought->vars}, value->text);
        return g_str_equal(with, without) ? NULL : value;
    }
    each_in (const Toml, item, value->items) {
        const Toml *use = find_use(item, sought);
        if (use)
            return use;
    }
    return NULL;
}

static bool check_placeholders(TestGroup *group, const Toml *layer, GError **error)
{
    static const struct {
        const char *key;
        PlaceholderScope scope;
    } templates[] = {
        {"glob", SCOPE_VARIANT},     {"command", SCOPE_COMMAND},     {"env", SCOPE_RUN},
        {"folder", SCOPE_CELL},      {"files", SCOPE_CELL},          {"results", SCOPE_CELL},
        {"crash_files", SCOPE_CELL}, {"from_folder", SCOPE_VARIANT},
    };
    GStrv vars = group->definitions->vars[0];
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++) {
        const Toml *value = toml_get(layer, templates[i].key);
        /* A default may be meant only for the tests that have a file. */
        bool has_file = group->globs || layer != group->layers[LAYER_TEST];
        if (!placeholders_check(value, templates[i].scope, has_file, vars, error))
            return false;
        if (value && !group->needs_build)
            group->needs_build = find_use(value, &(Placeholders){.vars = vars, .build = ""});
        if (value && !group->needs_source)
            group->needs_source = find_use(value, &(Placeholders){.vars = vars, .source = ""});
    }
    return true;
}

static bool read_from(TestGroup *group, const Toml *table, GError **error)
{
    const char *const *names = STRINGS("ctest", "meson");
    int index = -1;
    if (!toml_choice(table, "from", names, &index, error) ||
        !toml_text(table, "from_folder", &group->from_folder, error))
        return false;
    if (index < 0)
        return !group->from_folder ||
               toml_fail(toml_get(table, "from_folder"), error, "'from_folder' needs a 'from'");
    const Toml *clash = toml_get(table, "command") ?: toml_get(table, "glob");
    if (clash)
        return toml_fail(clash, error, "with 'from', the build gives the commands; take out '%s'",
                         clash->key);

    group->from = index == 0 ? FROM_CTEST : FROM_MESON;
    g_strfreev(group->command);
    group->command = g_strdupv((GStrv)STRINGS(names[index]));
    if (!group->from_folder) {
        group->from_folder = g_strdup("{build}");
        group->needs_build = toml_get(table, "from");
    }
    return true;
}

static bool read_cases(TestGroup *group, const Toml *table, GError **error)
{
    const Toml *cases = toml_get(table, "cases");
    const Toml *shards = toml_get(table, "shards");
    if (!cases)
        return !shards || toml_fail(shards, error, "'shards' needs 'cases', to list them");
    if (!(group->cases = framework_choice_read(cases, error)) ||
        !toml_int(shards, NULL, 1, 100000, &group->shards, error) ||
        !placeholders_check(toml_get(cases->kind == TOML_TABLE ? cases : NULL, "list_command"),
                            SCOPE_CELL, group->globs != NULL, group->definitions->vars[0], error))
        return false;
    const Framework *framework = framework_choose(group->cases, NULL);
    if (shards && framework && !framework_takes_many(framework))
        return toml_fail(shards, error,
                         "a run takes only one of these cases; take out 'shards', or give 'cases' "
                         "a 'separator' or 'repeat'");
    guint script = wrapped_command_script(group->command);
    return !script || strstr(group->command[script], "{cases}") ||
           toml_fail(cases, error, "the shell command has no {cases} to say where they go");
}

static bool read_identity(TestGroup *group, const Toml *table, GError **error)
{
    if (!toml_text(table, "name", &group->name, error) ||
        (group->name && !fields_check_name(toml_get(table, "name"), group->name, error)))
        return false;
    if (!group->name)
        group->name =
            group->globs || group->from ? g_strdup("") : g_path_get_basename(group->command[0]);
    if (group->ignore && !group->globs && !test_group_finds_tests(group))
        return toml_fail(toml_get(table, "ignore"), error,
                         "'ignore' needs a 'glob', 'from' or 'cases'; add one");
    if (group->globs && !group->globs[0])
        return toml_fail(toml_get(table, "glob"), error, "'glob' is empty; give a pattern");
    return true;
}

static bool read_group(TestGroup *group, const Toml *root, const Toml *table, GError **error)
{
    const Toml *defaults = toml_get(root, "defaults");
    group->layers[LAYER_MATRIX] = toml_get(root, "matrix");
    group->layers[LAYER_DEFAULTS] = defaults;
    group->layers[LAYER_TEST] = table;

    Runtime runtime = {0};
    if (!toml_only(table,
                   STRINGS("name", "glob", "ignore", "from", "from_folder", "cases", "shards",
                           SHARED_KEYS),
                   error) ||
        !toml_texts(table, "glob", &group->globs, error) ||
        !toml_texts(table, "ignore", &group->ignore, error) ||
        !presets_read_runtime(group->definitions->presets, toml_get(root, "project"), &runtime,
                              error) ||
        !read_engines(group, group->layers[LAYER_MATRIX], error) ||
        !read_layer(group, defaults, &runtime, error) ||
        !read_layer(group, table, &runtime, error) || !read_from(group, table, error))
        return false;
    if (!group->command && !group->globs)
        return toml_require(table, "command", error);
    if (!group->command)
        group->command = g_strdupv((GStrv)STRINGS("{file}"));
    test_group_set_runtime(group, runtime);

    return read_cases(group, table, error) && read_identity(group, table, error) &&
           check_placeholders(group, table, error) && check_placeholders(group, defaults, error) &&
           settings_check(table, error) &&
           (toml_get(table, "command") ||
            placeholders_check(toml_get(defaults, "command"), SCOPE_COMMAND, group->globs != NULL,
                               group->definitions->vars[0], error));
}

bool test_group_read_all(const Definitions *definitions, const Toml *root, GPtrArray *groups,
                         GError **error)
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
        TestGroup *group = test_group_new(definitions);
        g_ptr_array_add(groups, group);
        if (!read_group(group, root, table, error))
            return false;
        if (!group->globs && !group->from && !g_hash_table_add(names, group->name))
            return toml_fail(toml_get(table, "name") ?: table, error,
                             "two tests are named '%s'; give each its own name", group->name);
    }
    return true;
}

/* Finds or makes the GroupTest called NAME. Takes NAME. */
static GroupTest *intern(TestGroup *group, char *name, const char *glob, const char *file,
                         const GroupTest *whole)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&group->lock);
    GroupTest *test = g_hash_table_lookup(group->tests, name);
    if (test) {
        g_free(name);
        return test;
    }
    test = g_new0(GroupTest, 1);
    *test = (GroupTest){group->common, group, glob, g_strdup(file), whole ? &whole->test : NULL};
    test->test.name = name;
    test->test.quarantined |= group->quarantine && fields_match_globs(group->quarantine, name);
    g_hash_table_insert(group->tests, name, test);
    return test;
}

bool test_group_finds_tests(const TestGroup *group)
{
    return group->from || group->cases;
}

const GroupTest *test_group_add_found(TestGroup *group, const GroupTest *whole, const char *name)
{
    if (!name)
        return intern(group, g_strdup(*group->name ? group->name : group->command[0]), NULL, NULL,
                      NULL);
    const char *parent = whole ? whole->test.name : group->name;
    g_autofree char *full = g_strconcat(parent, *parent ? "/" : "", name, NULL);
    return intern(group, g_utf8_make_valid(full, -1), whole ? whole->glob : NULL,
                  whole ? whole->file : NULL, whole);
}

static char *glob_folder(const char *glob, const Placeholders *values)
{
    g_autofree char *fixed = g_strndup(glob, file_glob_fixed_size(glob));
    return placeholders_fill_path(values, fixed);
}

/* Two globs may find one file, but not give one name to two files. */
static bool check_overlap(const GroupTest *test, const char *folder, const Placeholders *values,
                          GError **error)
{
    g_autofree char *other = glob_folder(test->glob, values);
    return g_str_equal(other, folder) ||
           toml_fail(toml_get(test->group->layers[LAYER_TEST], "glob"), error,
                     "two globs find a '%s'; give each a [[test]] with its own name",
                     test->test.name);
}

/* A glob such as "bin/" and a star also finds libraries, objects and makefiles. A program that only
 * lacks its execute permission, or its #! line, is kept, so that it is reported. */
static bool is_program(const Placeholders *values, const char *folder, const char *file)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *host = mounts_redirect(values->redirects, path);
    g_auto(GStrv) interpreter = guest_read_interpreter(host);
    Arch arch;
    bool is_elf = arch_of_file(host, &arch, NULL);
    return interpreter || linkage_is_program(host) ||
           (!is_elf && g_file_test(host, G_FILE_TEST_IS_EXECUTABLE));
}

static bool add_matches(TestGroup *group, const char *glob, const Placeholders *values,
                        GPtrArray *tests, GError **error)
{
    g_autofree char *folder = glob_folder(glob, values);
    g_autofree char *pattern = placeholders_fill(values, glob + file_glob_fixed_size(glob));
    g_autoptr(GPtrArray) files = file_glob_redirected(values->redirects, folder, pattern);
    bool wants_programs =
        g_str_has_suffix(pattern, "*") &&
        g_str_equal(group->command[wrapped_command_program(group->command)], "{file}") &&
        !g_str_has_suffix(group->command[0], "sh");

    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        if ((group->ignore && fields_match_globs(group->ignore, file)) ||
            (wants_programs && !is_program(values, folder, file)))
            continue;
        g_autofree char *path = g_utf8_make_valid(file, -1);
        GroupTest *test =
            intern(group, g_build_path("/", group->name, path, NULL), glob, file, NULL);
        if (test->glob == glob)
            g_ptr_array_add(tests, test);
        else if (!check_overlap(test, folder, values, error))
            return false;
    }
    return true;
}

GPtrArray *test_group_tests(TestGroup *group, const Placeholders *values, GError **error)
{
    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    for (char **glob = group->globs; glob && *glob; glob++)
        if (!add_matches(group, *glob, values, tests, error))
            return NULL;
    if (!tests->len) {
        const char *glob = group->globs ? group->globs[0] : NULL;
        g_ptr_array_add(
            tests, intern(group, g_strdup(*group->name ? group->name : glob), glob, NULL, NULL));
    }
    return g_steal_pointer(&tests);
}

const GroupTest *test_group_find_known(TestGroup *group, const Placeholders *values,
                                       const char *name)
{
    g_mutex_lock(&group->lock);
    const GroupTest *test = g_hash_table_lookup(group->tests, name);
    g_mutex_unlock(&group->lock);

    g_autofree char *file = test ? test_group_file(test, values) : NULL;
    g_autofree char *host = file ? mounts_redirect(values->redirects, file) : NULL;
    return host && g_file_test(host, G_FILE_TEST_EXISTS) ? test : NULL;
}

char *test_group_file(const GroupTest *test, const Placeholders *values)
{
    if (!test->file)
        return NULL;
    g_autofree char *folder = glob_folder(test->glob, values);
    return g_build_filename(folder, test->file, NULL);
}
