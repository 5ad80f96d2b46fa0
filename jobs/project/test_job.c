#include "jobs/project/test_job.h"

#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/go_test.h"
#include "jobs/guest.h"
#include "jobs/host_libraries.h"
#include "jobs/linkage.h"
#include "jobs/project/settings.h"
#include "jobs/project/test_group.h"
#include "jobs/wrapped_command.h"

bool test_job_places(GStrv command, const char *placeholder)
{
    for (; *command; command++)
        if (strstr(*command, placeholder))
            return true;
    return false;
}

static GStrv fill_words(const Placeholders *values, GStrv words)
{
    g_autoptr(GStrvBuilder) filled = g_strv_builder_new();
    for (; words && *words; words++) {
        g_autofree char *word = placeholders_fill(values, *words);
        g_strv_builder_add(filled, word);
    }
    return g_strv_builder_end(filled);
}

/* A config's arguments go right after the program unless {args} places them. At the end, a runtime
 * would hand them to the test, and the run would pass with no stress. The arguments that choose
 * cases go at the end, unless {cases} places them. A LITERAL command has no placeholders. */
static GStrv fill_command(GStrv words, bool literal, const Placeholders *values)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    guint script = wrapped_command_script(words);
    guint program = wrapped_command_program(words);
    bool places_args = !literal && test_job_places(words, "{args}");
    for (guint i = 0; words[i]; i++) {
        g_autofree char *word = literal                 ? g_strdup(words[i])
                                : script && i == script ? placeholders_fill_shell(values, words[i])
                                                        : placeholders_fill(values, words[i]);
        bool may_be_list = !literal && i > 0;
        if (may_be_list && g_str_equal(words[i], "{args}"))
            g_strv_builder_addv(command, (const char **)values->args);
        else if (may_be_list && g_str_equal(words[i], "{cases}") &&
                 !g_environ_getenv(values->vars, "cases"))
            g_strv_builder_addv(command, (const char **)values->cases);
        else
            g_strv_builder_add(command, word);
        if (i == program && !script && !places_args)
            g_strv_builder_addv(command, (const char **)values->args);
    }
    if (literal || !test_job_places(words, "{cases}"))
        g_strv_builder_addv(command, (const char **)values->cases);
    return g_strv_builder_end(command);
}

/* Whether WORD is a file or folder that holds one of CASES, which start with their files' paths. */
static bool holds_a_case(const Job *job, const char *word, GStrv cases)
{
    g_autofree char *path = g_canonicalize_filename(word, job->folder);
    for (; *cases; cases++) {
        g_autofree char *name = g_strndup(*cases, strcspn(*cases, ":"));
        g_autofree char *file = g_canonicalize_filename(name, job->folder);
        if (files_is_within(file, path))
            return true;
    }
    return false;
}

/* `pytest a.py b.py a.py::one` would run all of both files. So the paths are left out that hold any
 * case of the listing. */
static void drop_paths_of_cases(Job *job, GStrv listed)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **word = job->command; *word; word++)
        if (word == job->command || !**word || !holds_a_case(job, *word, listed))
            g_strv_builder_add(kept, *word);
    g_strfreev(job->command);
    job->command = g_strv_builder_end(kept);
}

/* The arguments that list the cases, or run those that FOUND has. */
static GStrv case_arguments(const FoundTest *found)
{
    if (found->cases)
        return framework_select(found->framework, found->cases);
    return g_strdupv(found->framework ? found->framework->list : NULL) ?: g_new0(char *, 1);
}

static GStrv choose_command(const TestGroup *group, const FoundTest *found,
                            const Placeholders *values)
{
    if (found->framework && found->framework->list_command && !found->cases)
        return fill_command(found->framework->list_command, false, values);
    if (found->declared && *found->declared->command)
        return fill_command(found->declared->command, true, values);
    return group->literal ? g_strdupv(group->command) : fill_command(group->command, false, values);
}

/* A runtime's `becomes` names the runtime of those of its tests that have a certain file. */
static const Toml *runtime_layer(const TestGroup *group, const Placeholders *values)
{
    const Toml *own = group->layers[LAYER_RUNTIME];
    const Toml *becomes = toml_get(own, "becomes");
    if (!becomes || !values->file)
        return own;
    g_autofree char *path = placeholders_fill(values, toml_get(becomes, "with_file")->text);
    g_autofree char *host = mounts_redirect(values->redirects, path);
    return g_file_test(host, G_FILE_TEST_EXISTS)
               ? toml_get(toml_get(group->runtime.family, "runtime"),
                          toml_get(becomes, "runtime")->text)
               : own;
}

/* The group's layers, with those that depend on the test. */
typedef struct {
    const Toml *at[LAYER_COUNT];
} TestLayers;

static TestLayers layers_of(const TestGroup *group, const FoundTest *found,
                            const Placeholders *values)
{
    TestLayers layers;
    memcpy(layers.at, group->layers, sizeof layers.at);
    layers.at[LAYER_RUNTIME] = runtime_layer(group, values);
    layers.at[LAYER_FRAMEWORK] = found->framework ? found->framework->settings : NULL;
    return layers;
}

static bool apply_settings(Job *job, const TestGroup *group, const FoundTest *found,
                           const Placeholders *values, GError **error)
{
    TestLayers layers = layers_of(group, found, values);
    fields_append(&job->pass_env, group->pass_env);
    for (SettingsLayer layer = 0; layer < LAYER_COUNT; layer++)
        if (!settings_apply(layers.at[layer], job, error))
            return false;
    settings_add_rules(&group->rules, &job->rules);

    if (found->framework && !found->cases) {
        /* A listing prints no results, and none of what a pass must print. */
        g_autoptr(Job) plain = job_new();
        OutcomeRules rules = job->rules;
        job->rules = plain->rules;
        plain->rules = rules;
        job->rules.results = g_strdup("none");
    } else if (found->declared) {
        declared_test_set_rules(found->declared, &job->rules);
    }
    return true;
}

/* Both spellings are set layer by layer, so that a later layer overrides an earlier one whichever
 * spelling each uses. */
static void add_env(Job *job, const Presets *presets, GStrv more)
{
    g_auto(GStrv) both = presets_with_both_names(presets, more);
    presets_merge(presets, &job->env, both);
}

static void add_filled_env(Job *job, const Presets *presets, const Placeholders *values, GStrv more)
{
    g_auto(GStrv) filled = fill_words(values, more);
    add_env(job, presets, filled);
}

static void fill_env(Job *job, const TestGroup *group, const Cell *cell, const FoundTest *found,
                     const Placeholders *values)
{
    static const char *const base[] = {
        ("PATH=" GUEST_PATH),   "HOME=/tmp",
        "TMPDIR=/tmp",          "LANG=C.UTF-8",
        "FARM_SEED={seed}",     "FARM_ARCH={arch}",
        "FARM_CONFIG={config}", "FARM_FLAVOUR={flavour}",
        "FARM_TEST={test}",     NULL,
    };
    const Presets *presets = group->definitions->presets;
    TestLayers layers = layers_of(group, found, values);
    job->env = fill_words(values, (GStrv)base);
    if (values->build)
        job->env = g_environ_setenv(job->env, "FARM_OUT", values->build, TRUE);
    add_env(job, presets, cell->flavour->env);

    for (SettingsLayer layer = 0; layer < LAYER_COUNT; layer++) {
        g_auto(GStrv) own = NULL;
        toml_env(layers.at[layer], "env", &own, NULL);
        add_filled_env(job, presets, values, own);
        if (layer == LAYER_FRAMEWORK && found->declared)
            add_env(job, presets, found->declared->env);
    }
    add_env(job, presets, group->env);
    add_filled_env(job, presets, values, cell->config->env);
}

/* Unlike a path in a command, one in `files` is mounted wherever it is. */
static void mount_files(Job *job, const char *template, const Placeholders *values)
{
    bool is_glob = strpbrk(template, "*?[") != NULL;
    size_t fixed_size = is_glob ? file_glob_fixed_size(template) : strlen(template);
    g_autofree char *fixed = g_strndup(template, fixed_size);
    g_autofree char *folder = placeholders_fill_path(values, fixed);
    g_autofree char *pattern = placeholders_fill(values, template + fixed_size);
    g_autoptr(GPtrArray) files = file_glob_redirected(values->redirects, folder, pattern);
    if (!is_glob)
        g_ptr_array_add(files, g_strdup(""));

    each_in (const char, file, files) {
        g_autofree char *path = g_build_filename(folder, file, NULL);
        guest_mount(job, values->redirects, path);
    }
}

static void mount_arguments(Job *job, const GPtrArray *redirects)
{
    guint script = wrapped_command_script(job->command);
    for (guint i = 1; job->command[i]; i++) {
        const char *word = job->command[i];
        const char *name = *word == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word;
        g_autofree char *path = g_canonicalize_filename(name, job->folder);
        g_autofree char *host = mounts_redirect(redirects, path);
        Arch arch;
        if (i == script)
            continue;
        if (access(host, X_OK) == 0 && arch_of_file(host, &arch, NULL))
            guest_expose_program(job, redirects, path);
        else
            guest_expose(job, redirects, path);
    }

    /* A shell script's words cannot be told from paths, so only its first program is mounted. */
    g_auto(GStrv) words = NULL;
    if (script && g_shell_parse_argv(job->command[script], NULL, &words, NULL)) {
        const char *name = g_str_equal(words[0], "exec") && words[1] ? words[1] : words[0];
        g_autofree char *path = g_canonicalize_filename(name, job->folder);
        guest_expose_program(job, redirects, path);
    }
}

/* Makes the program's path absolute, if it is there to be found. */
static void resolve_program(Job *job, const Placeholders *values)
{
    char **program = &job->command[0];
    g_autofree char *here = g_canonicalize_filename(*program, job->folder);
    g_autofree char *beside = g_canonicalize_filename(*program, values->project);
    g_autofree char *host = mounts_redirect(values->redirects, here);
    const char *path = g_file_test(host, G_FILE_TEST_EXISTS) ? here : beside;

    char *found = strchr(*program, '/') ? NULL : guest_find_program(job, *program);
    if (!found) {
        guest_expose_program(job, values->redirects, path);
        found = guest_find_program(job, path);
    }
    if (found) {
        g_free(*program);
        *program = found;
    }
}

static void fill_mounts(Job *job, const TestGroup *group, const Placeholders *values,
                        const char *const *also)
{
    if (!g_str_equal(values->project, "/"))
        guest_add_mount(job, values->redirects, values->project);
    if (values->build)
        job_add_mount(job, values->build);
    for (; also && *also; also++)
        guest_add_mount(job, values->redirects, *also);
    if (values->source && group->needs_source)
        guest_mount(job, values->redirects, values->source);

    g_auto(GStrv) files = NULL;
    for (SettingsLayer layer = 0; layer < LAYER_COUNT; layer++)
        fields_extend_list(group->layers[layer], "files", &files, NULL);
    for (char **file = files; *file; file++)
        mount_files(job, *file, values);
    const Toml *nearby = toml_get(group->layers[LAYER_RUNTIME], "nearby");
    if (nearby && values->file) {
        g_autofree char *folder = placeholders_fill_path(values, nearby->text);
        guest_expose(job, values->redirects, folder);
    }

    guest_expose(job, values->redirects, job->folder);
    if (values->file)
        guest_expose(job, values->redirects, values->file);
    resolve_program(job, values);
    mount_arguments(job, values->redirects);
}

static void fill_paths(Job *job, const DeclaredTest *declared, const Placeholders *values)
{
    g_autofree char *folder = g_steal_pointer(&job->folder);
    g_autofree char *results = g_steal_pointer(&job->rules.results);
    g_auto(GStrv) crash_files = g_steal_pointer(&job->crash_files);

    bool lacks_file = folder && !values->file && g_str_has_prefix(folder, "{dir}");
    job->folder = declared && !folder
                      ? g_canonicalize_filename(declared->folder, values->project)
                      : placeholders_fill_path(values, folder && !lacks_file ? folder : ".");
    job->rules.results = results ? placeholders_fill(values, results) : NULL;
    job->crash_files = fill_words(values, crash_files);
}

Job *test_job_new(const Project *project, const Cell *cell, const FoundTest *found,
                  const Image *image, const RevisionFiles *files, GError **error)
{
    found = found ?: &(FoundTest){0};
    const GroupTest *test = (const GroupTest *)cell->test;
    g_autoptr(Job) job = job_new();
    job->arch = cell->arch;
    job->engine = test->group->engines[cell->arch];
    job->emulator = g_strdup(project->definitions->emulators[cell->arch]);
    job->formats = json_incref(project->formats);
    if (image) {
        job->image.host = g_strdup(image->root);
        job->image.hash = image->hash;
    }

    Placeholders values =
        test_group_placeholders(test->group, (Variant){cell->arch, cell->flavour}, files);
    g_autofree char *file = test_group_file(test, &values);
    values.file = file;
    values.config = cell->config->name;
    values.test = cell->test->name;
    g_auto(GStrv) args = fill_words(&values, cell->config->args);
    values.args = args;
    g_auto(GStrv) cases = case_arguments(found);
    values.cases = cases;
    if (!apply_settings(job, test->group, found, &values, error))
        return NULL;

    job->config =
        (ConfigSettings){g_strdupv(args), g_strdupv(cell->config->variables),
                         g_strdupv(cell->config->programs), g_strdupv(cell->config->runtimes)};
    job->command = choose_command(test->group, found, &values);
    fill_paths(job, found->declared, &values);
    fill_env(job, test->group, cell, found, &values);
    fill_mounts(job, test->group, &values, files ? files->also : NULL);
    go_test_make_verbose(job);
    if (found->cases && found->framework->replaces_paths)
        drop_paths_of_cases(job, found->listed);
    if (found->declared)
        declared_test_wrap_command(found->declared, job);
    if (image && test->group->images[cell->arch].kind == IMAGE_PACKAGES)
        host_libraries_mount(job, values.build);
    return g_steal_pointer(&job);
}
