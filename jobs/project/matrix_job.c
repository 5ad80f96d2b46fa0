/* Turns a cell into a job, and says whether that job would really test it. */
#include "jobs/project/matrix.h"

#include <unistd.h>

#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"
#include "jobs/project/settings.h"
#include "jobs/project/test_group.h"
#include "jobs/wrapped_command.h"

static bool places_args(GStrv command)
{
    for (; *command; command++)
        if (strstr(*command, "{args}"))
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
 * would hand them to the test, and the run would pass with no stress. */
static GStrv fill_command(const TestGroup *group, const Placeholders *values)
{
    if (group->literal)
        return g_strdupv(group->command);

    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    guint script = wrapped_command_script(group->command);
    guint program = wrapped_command_program(group->command);
    for (guint i = 0; group->command[i]; i++) {
        const char *template = group->command[i];
        g_autofree char *word = script && i == script ? placeholders_fill_shell(values, template)
                                                      : placeholders_fill(values, template);
        bool is_args = i > 0 && g_str_equal(template, "{args}");
        if (!is_args)
            g_strv_builder_add(command, word);
        if (is_args || (i == program && !script && !places_args(group->command)))
            g_strv_builder_addv(command, (const char **)values->args);
    }
    return g_strv_builder_end(command);
}

static void add_env(Job *job, const Presets *presets, const Placeholders *values, GStrv more)
{
    g_auto(GStrv) filled = fill_words(values, more);
    presets_merge(presets, &job->env, filled);
}

static void fill_env(Job *job, const TestGroup *group, const Cell *cell, const Placeholders *values)
{
    static const char *const base[] = {
        ("PATH=" GUEST_PATH),   "HOME=/tmp",
        "TMPDIR=/tmp",          "LANG=C.UTF-8",
        "FARM_SEED={seed}",     "FARM_ARCH={arch}",
        "FARM_CONFIG={config}", "FARM_FLAVOUR={flavour}",
        "FARM_TEST={test}",     NULL,
    };
    const Presets *presets = group->definitions->presets;
    job->env = fill_words(values, (GStrv)base);
    if (values->build)
        job->env = g_environ_setenv(job->env, "FARM_OUT", values->build, TRUE);
    presets_merge(presets, &job->env, cell->flavour->env);

    for (SettingsLayer layer = 0; layer < LAYER_COUNT; layer++) {
        g_auto(GStrv) own = NULL;
        toml_env(group->layers[layer], "env", &own, NULL);
        add_env(job, presets, values, own);
    }
    presets_merge(presets, &job->env, group->env);
    g_auto(GStrv) stress = presets_with_old_names(presets, cell->config->env);
    add_env(job, presets, values, stress);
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

    guest_expose(job, values->redirects, job->folder);
    if (values->file)
        guest_expose(job, values->redirects, values->file);
    resolve_program(job, values);
    mount_arguments(job, values->redirects);
}

static void fill_paths(Job *job, const Placeholders *values)
{
    g_autofree char *folder = g_steal_pointer(&job->folder);
    g_autofree char *results = g_steal_pointer(&job->rules.results);
    g_auto(GStrv) crash_files = g_steal_pointer(&job->crash_files);

    bool lacks_file = folder && !values->file && g_str_has_prefix(folder, "{dir}");
    job->folder = placeholders_fill_path(values, folder && !lacks_file ? folder : ".");
    job->rules.results = results ? placeholders_fill(values, results) : NULL;
    job->crash_files = fill_words(values, crash_files);
}

static bool is_go_test(const Job *job, const char *program)
{
    static const char marker[] = "testing: warning: no tests to run";
    g_autofree char *path = g_canonicalize_filename(program, job->folder);
    g_autofree char *host = g_str_has_suffix(path, ".test") ? guest_to_host(job, path) : NULL;
    g_autoptr(GMappedFile) file = host ? g_mapped_file_new(host, FALSE, NULL) : NULL;
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    return size && memmem(g_mapped_file_get_contents(file), size, marker, strlen(marker));
}

/* Without -test.v, a Go test program prints only PASS when all of its tests skip. */
static void make_go_verbose(Job *job)
{
    guint program = wrapped_command_program(job->command);
    if (!is_go_test(job, job->command[program]))
        return;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    for (guint i = 0; job->command[i]; i++) {
        if (g_str_equal(job->command[i], "-test.v") ||
            g_str_has_prefix(job->command[i], "-test.v="))
            return;
        g_strv_builder_add_many(command, job->command[i], i == program ? "-test.v" : NULL, NULL);
    }
    g_strfreev(job->command);
    job->command = g_strv_builder_end(command);
}

Job *matrix_job(const Project *project, const Cell *cell, const Image *image,
                const RevisionFiles *files, GError **error)
{
    const GroupTest *test = (const GroupTest *)cell->test;
    g_autoptr(Job) job = job_new();
    job->arch = cell->arch;
    job->engine = cell_engine(cell);
    job->emulator = g_strdup(matrix_emulator(project, cell->arch));
    job->formats = json_incref(project->formats);
    if (image) {
        job->image.host = g_strdup(image->root);
        job->image.hash = image->hash;
    }
    fields_append(&job->pass_env, test->group->pass_env);
    fields_append(&job->rules.expected_crashes, test->group->expected_crashes);
    for (SettingsLayer layer = 0; layer < LAYER_COUNT; layer++)
        if (!settings_apply(test->group->layers[layer], job, error))
            return NULL;

    Placeholders values =
        test_group_placeholders(test->group, (Variant){cell->arch, cell->flavour}, files);
    g_autofree char *file = test_group_file(test, &values);
    values.file = file;
    values.config = cell->config->name;
    values.test = cell->test->name;
    g_auto(GStrv) args = fill_words(&values, cell->config->args);
    values.args = args;

    job->config = (ConfigSettings){g_strdupv(args), g_strdupv(cell->config->variables),
                                   g_strdupv(cell->config->programs)};
    job->command = fill_command(test->group, &values);
    fill_paths(job, &values);
    fill_env(job, test->group, cell, &values);
    fill_mounts(job, test->group, &values, files ? files->also : NULL);
    make_go_verbose(job);
    return g_steal_pointer(&job);
}

static char *why_missing(const char *what, const char *name)
{
    if (!strchr(name, '/') || guest_is_system_path(name))
        return g_strdup_printf("the image lacks %s %s; add its package under [image]", what, name);
    return g_strdup_printf("%s %s does not exist", what, name);
}

static char *why_no_interpreter(const Job *job, GStrv words)
{
    if (!words[0])
        return g_strdup_printf("the #! line of %s names no interpreter", job->command[0]);
    if (g_str_has_suffix(words[g_strv_length(words) - 1], "\r"))
        return g_strdup_printf("the script %s has CRLF line ends", job->command[0]);

    bool by_name = g_str_has_suffix(words[0], "/env") && words[1] && *words[1] != '-';
    for (guint i = 0; i <= by_name; i++) {
        g_autofree char *found = guest_find_program(job, words[i]);
        if (!found)
            return why_missing("the interpreter", words[i]);
    }
    return NULL;
}

static char *why_cannot_start(const Job *job)
{
    each_in (const Mount, mount, job->mounts)
        if (!g_file_test(mount->host, G_FILE_TEST_EXISTS))
            return g_strdup_printf("%s does not exist", mount->guest);
    g_autofree char *folder = guest_to_host(job, job->folder);
    if (!folder)
        return g_strdup_printf("the folder %s does not exist", job->folder);

    const char *name = job->command[0];
    g_autofree char *program = guest_find_program(job, name);
    g_autofree char *host = program ? guest_to_host(job, program) : NULL;
    bool of_image = !strchr(name, '/') || guest_is_system_path(name);
    if (!host)
        return of_image && !job->image.host ? NULL : why_missing("the program", name);
    if (access(host, X_OK) < 0)
        return g_strdup_printf("the program %s is not executable; `chmod +x` it", name);

    g_auto(GStrv) interpreter = guest_read_interpreter(host);
    if (interpreter)
        return job->image.host ? why_no_interpreter(job, interpreter) : NULL;
    Arch arch;
    g_autoptr(GError) error = NULL;
    if (!arch_of_file(host, &arch, &error))
        return g_strdup_printf("%s, nor a script with a #! line", error->message);
    if (arch != job->arch)
        return g_strdup_printf("the program %s is built for %s, not %s", name, arch_name(arch),
                               arch_name(job->arch));
    return NULL;
}

char *matrix_why_untestable(const Cell *cell, const Job *job)
{
    const GroupTest *test = (const GroupTest *)cell->test;
    const TestGroup *group = test->group;
    if (test->glob && !test->file)
        return g_strdup_printf("no file matches %s", test->glob);
    if (cell->config->args && *cell->config->args && wrapped_command_script(group->command) &&
        !places_args(group->command))
        return g_strdup_printf("%s has arguments, and the shell command has no {args} to take them",
                               cell->config->name);
    return why_cannot_start(job)
               ?: stress_checker_why_ignored(group->definitions->checker, job, group->runtime);
}
