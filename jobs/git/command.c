#include "jobs/git/command.h"

#include "base/process.h"
#include "base/units.h"

static const Micros git_timeout = 2 * HOUR;

ErrorCode git_command_error_code(const char *message)
{
    return strstr(message, "No space left") ? ERROR_NO_SPACE : ERROR_FAILED;
}

/* What git said, on one line, less the progress that it reported before things went wrong. */
static const char *error_message(char *errors)
{
    char *progress = strrchr(errors, '\r');
    bool was_line_end = progress && progress[1] == '\n'; /* As ssh writes them. */
    return g_strstrip(g_strdelimit(progress && !was_line_end ? progress : errors, "\r\n", ' '));
}

char *git_command_output_within(Micros idle_timeout, const char *folder, const char *const *env,
                                const char *const *arguments, Cancel *cancel, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, WITHOUT_GIT_VARIABLES, "GIT_TERMINAL_PROMPT=0", "LC_ALL=C",
                            NULL);
    /* This one has just been unset. The rest of ENV may hold credentials, so it stays off the
     * command line. */
    for (const char *const *setting = env; setting && *setting; setting++)
        if (g_str_has_prefix(*setting, "GIT_INDEX_FILE="))
            g_strv_builder_add(words, *setting);
    g_strv_builder_add_many(words, "git", "-C", folder, "-c", "safe.directory=*", "-c",
                            "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c",
                            "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120", NULL);
    g_strv_builder_addv(words, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    ProcessSpec spec = {.argv = (const char *const *)argv,
                        .env = env,
                        .timeout = git_timeout,
                        .idle_timeout = idle_timeout};
    g_auto(ProcessResult) result = {0};
    if (!process_run(&spec, cancel, &result, error))
        return NULL;
    if (result.status == 0)
        return g_strchomp(g_string_free(g_steal_pointer(&result.output), FALSE));

    const char *errors = error_message(result.errors->str);
    if (result.timed_out)
        error_fail(error, "git had no answer in %s", units_time(idle_timeout ?: git_timeout).text);
    else
        error_format(error, git_command_error_code(errors), "git failed: %s", errors);
    return NULL;
}

char *git_command_output(const char *folder, const char *const *env, const char *const *arguments,
                         Cancel *cancel, GError **error)
{
    return git_command_output_within(0, folder, env, arguments, cancel, error);
}

bool git_command_check(const char *folder, const char *const *arguments, Cancel *cancel,
                       GError **error)
{
    g_autofree char *output = git_command_output(folder, NULL, arguments, cancel, error);
    return output != NULL;
}
