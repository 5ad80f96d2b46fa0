/* Turns a cell into a job, and says whether that job would really test it. */
#include "jobs/project/matrix.h"

#include <unistd.h>

#include "base/list.h"
#include "jobs/guest.h"
#include "jobs/project/test_group.h"
#include "jobs/project/test_job.h"
#include "jobs/wrapped_command.h"

static const FoundTest *found_in(const RevisionFiles *files, const Cell *cell)
{
    return inventory_get(files ? files->inventory : NULL, FOUND_COMMAND, cell->test);
}

Job *matrix_job(const Project *project, const Cell *cell, const Image *image,
                const RevisionFiles *files, GError **error)
{
    return test_job_new(project, cell, found_in(files, cell), image, files, error);
}

/* The longest of the runtime's `timeouts` that is the default, or is for a variable of the config.
 */
static Micros runtime_timeout(const Cell *cell)
{
    const TestGroup *group = ((const GroupTest *)cell->test)->group;
    const Toml *timeouts = toml_get(group->layers[LAYER_RUNTIME], "timeouts");
    Micros longest = 0;
    for (guint i = 0; timeouts && i < timeouts->items->len; i++) {
        const Toml *item = timeouts->items->pdata[i];
        Micros time = 0;
        if (g_str_equal(item->key, "default") || g_environ_getenv(cell->config->env, item->key))
            toml_time(item, NULL, &time, NULL);
        longest = MAX(longest, time);
    }
    return longest;
}

Micros matrix_timeout(const Cell *cell, const RevisionFiles *files)
{
    const FoundTest *found = found_in(files, cell);
    Micros declared = found && found->declared ? found->declared->timeout : 0;
    Micros known = cell->test->timeout_given ? 0 : MAX(declared, runtime_timeout(cell));
    return known ?: cell->test->timeout;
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

char *matrix_why_untestable(const Cell *cell, const RevisionFiles *files, const Job *job)
{
    const FoundTest *found = found_in(files, cell);
    if (found && found->untested)
        return g_strdup(found->untested);

    const GroupTest *test = (const GroupTest *)cell->test;
    const TestGroup *group = test->group;
    if (test->glob && !test->file)
        return g_strdup_printf("no file matches %s", test->glob);
    if (cell->config->args && *cell->config->args && wrapped_command_script(group->command) &&
        !test_job_places(group->command, "{args}"))
        return g_strdup_printf("%s has arguments, and the shell command has no {args} to take them",
                               cell->config->name);
    return why_cannot_start(job)
               ?: stress_checker_why_ignored(group->definitions->checker, job, group->runtime);
}
