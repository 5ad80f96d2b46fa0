#include "jobs/project/single_program.h"

#include "base/list.h"
#include "base/pattern.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"
#include "jobs/project/test_group.h"

/* A project with no tests, which has the images of the folder's farm.toml if one is named. */
static Project *start_project(const SingleProgram *program, GError **error)
{
    g_autoptr(Project) project = project_new(program->folder);
    if (!definitions_read_axes(project->definitions, NULL, error))
        return NULL;

    g_autofree char *file = g_build_filename(program->folder, "farm.toml", NULL);
    if (program->image && !strchr(program->image, '/') && g_file_test(file, G_FILE_TEST_EXISTS)) {
        g_autoptr(Project) other = project_load(file, error);
        if (!other)
            return NULL;
        ImageTable *images = other->definitions->images;
        other->definitions->images = project->definitions->images;
        project->definitions->images = images;
    }
    return g_steal_pointer(&project);
}

/* The host's file for the program NAME: found in $PATH if USE_PATH, or else in FOLDER.
 */
static char *find_on_host(const char *name, const char *folder, bool use_path)
{
    g_autofree char *found = use_path && !strchr(name, '/') ? g_find_program_in_path(name) : NULL;
    g_autofree char *path = g_canonicalize_filename(found ?: name, folder);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

/* The host's file for the guest's program NAME, if SPEC is a root folder that has it. */
static char *find_in_image(const ImageSpec *spec, const char *name)
{
    if (spec->kind != IMAGE_FOLDER || (strchr(name, '/') && *name != '/'))
        return NULL;
    g_autoptr(Job) job = job_new();
    job->image.host = g_strdup(spec->path);
    job->folder = g_strdup("/");
    g_autofree char *path = guest_find_program(job, name);
    return path ? guest_to_host(job, path) : NULL;
}

/* A script, or a tool such as env, runs where the program that it is given does. */
static Arch arch_of_launcher(const SingleProgram *program, const ImageSpec *image)
{
    Arch arch = arch_host();
    for (const char *const *word = program->command + 1; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, program->folder);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE) && arch_of_file(path, &arch, NULL))
            return arch;
    }
    g_autofree char *shell = find_in_image(image, "/bin/sh");
    if (shell)
        arch_of_file(shell, &arch, NULL);
    return arch;
}

static bool is_script(const char *file)
{
    g_auto(GStrv) interpreter = guest_read_interpreter(file);
    return interpreter != NULL;
}

static bool is_system_program(const char *file)
{
    g_autofree char *real = realpath(file, NULL);
    return real && guest_is_system_path(real);
}

/* Finds which file is meant, and from it the architecture and the image. */
static bool resolve_program(TestGroup *group, const SingleProgram *program, GError **error)
{
    const char *name = program->command[0];
    const ImageSpec *image = &group->images[arch_host()];
    bool on_host_root = g_strcmp0(image->path, "/") == 0;
    g_autofree char *own = on_host_root ? NULL : find_in_image(image, name);
    g_autofree char *host = own ? NULL
                                : find_on_host(name, program->folder,
                                               on_host_root || (!program->image && !program->arch));
    bool of_system = host && is_system_program(host);
    const char *file = of_system ? NULL : own ?: host;
    bool is_launcher = !file || is_script(file);

    Arch arch = is_launcher ? arch_of_launcher(program, image) : arch_host();
    if (program->arch ? !arch_parse(program->arch, &arch, error)
                      : !is_launcher && !arch_of_file(file, &arch, error))
        return false;
    group->archs = ARCH_BIT(arch);
    if (!program->image && host && is_launcher && arch == arch_host()) {
        group->images = image_table_find(group->definitions->images, "/", NULL);
        on_host_root = true;
    }

    if (host && (!of_system || on_host_root)) {
        g_free(group->command[0]);
        group->command[0] = g_steal_pointer(&host);
        return true;
    }
    /* The image has not been made yet, so it may turn out to have the program. */
    bool may_be_in_image = (program->image || program->arch || of_system) &&
                           image->kind != IMAGE_FOLDER && (*name == '/' || !strchr(name, '/'));
    return own || may_be_in_image ||
           error_usage(error, "there is no program '%s'%s", name,
                       program->image && !on_host_root ? " here or in the image" : "");
}

static bool read_env(TestGroup *group, const char *const *env, GError **error)
{
    for (; env && *env; env++) {
        if (!**env || **env == '=')
            return error_usage(error, "'%s' names no variable; write NAME=value or NAME", *env);
        fields_append(strchr(*env, '=') ? &group->env : &group->pass_env,
                      (char *[]){(char *)*env, NULL});
    }
    return true;
}

/* A program with no run path, whose library lies beside it, is meant to be started with
 * LD_LIBRARY_PATH, which a run's clean environment lacks. */
static void find_libraries_beside(TestGroup *group)
{
    const char *program = group->command[0];
    if (*program != '/' || is_system_program(program) ||
        g_environ_getenv(group->env, "LD_LIBRARY_PATH") ||
        (group->pass_env &&
         g_strv_contains((const char *const *)group->pass_env, "LD_LIBRARY_PATH")))
        return;
    g_autofree char *folder = g_path_get_dirname(program);
    if (linkage_needs_library_beside(program))
        group->env = g_environ_setenv(group->env, "LD_LIBRARY_PATH", folder, TRUE);
}

static bool check_patterns(const OutcomeRules *rules, GError **error)
{
    g_autoptr(GPtrArray) patterns = list_new(pattern_free);
    return pattern_compile_all(rules->pass_patterns, patterns, error) &&
           pattern_compile_all(rules->fail_patterns, patterns, error) &&
           pattern_compile_all(rules->skip_patterns, patterns, error) &&
           pattern_compile_all(rules->expected_crashes, patterns, error);
}

Project *project_for_program(const SingleProgram *program, GError **error)
{
    g_autoptr(Project) project = start_project(program, error);
    if (!project)
        return NULL;

    TestGroup *group = test_group_new(project->definitions);
    g_ptr_array_add(project->test_groups, group);
    g_autofree char *name = g_path_get_basename(program->command[0]);
    group->name = g_utf8_make_valid(name, -1);
    group->command = g_strdupv((GStrv)program->command);
    group->literal = true;
    group->rules = program->rules;
    if (!check_patterns(&group->rules, error))
        return NULL;
    group->common.timeout = program->timeout ?: group->common.timeout;
    group->common.timeout_given = program->timeout != 0;
    group->images = image_table_find(project->definitions->images, program->image, error);
    test_group_set_runtime(group, (Runtime){0});
    if (!group->images || !read_env(group, program->env, error) ||
        !resolve_program(group, program, error))
        return NULL;
    find_libraries_beside(group);
    return g_steal_pointer(&project);
}
