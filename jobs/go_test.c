#include "jobs/go_test.h"

#include "jobs/guest.h"
#include "jobs/wrapped_command.h"

/* In a shell command: the words from the start of a command up to one that ends in .test. */
static const char command_start[] =
    "(?:^|[;&|(`{]|\\b(?:if|then|else|do|exec) )[ \\t!]*(?:\\w+=\\S* +)*+"
    "(?<words>[^;&|()<>`\\n]*?\\.test[\"']?)(?=[\\s;&|)<>`]|$)";

bool go_test_is_program(const Job *job, const char *path)
{
    static const char marker[] = "testing: warning: no tests to run";
    if (!g_str_has_suffix(path, ".test"))
        return false;
    g_autofree char *whole = g_canonicalize_filename(path, job->folder);
    g_autofree char *host = guest_to_host(job, whole);
    g_autoptr(GMappedFile) file = host ? g_mapped_file_new(host, FALSE, NULL) : NULL;
    size_t size = file ? g_mapped_file_get_length(file) : 0;
    return size && memmem(g_mapped_file_get_contents(file), size, marker, strlen(marker));
}

bool go_test_sets_verbosity(GStrv words)
{
    for (; *words; words++)
        if (g_regex_match_simple("-test\\.v\\b", *words, G_REGEX_RAW, 0))
            return true;
    return false;
}

static gboolean add_flag(const GMatchInfo *match, GString *script, void *job)
{
    g_autofree char *whole = g_match_info_fetch(match, 0);
    g_autofree char *text = g_match_info_fetch_named(match, "words");
    g_auto(GStrv) words = NULL;
    g_string_append(script, whole);
    if (g_shell_parse_argv(text, NULL, &words, NULL) &&
        go_test_is_program(job, words[wrapped_command_program(words)]))
        g_string_append(script, " -test.v");
    return FALSE;
}

static void make_script_verbose(Job *job, char **script)
{
    if (!strstr(*script, ".test"))
        return;
    g_autoptr(GRegex) regex = g_regex_new(command_start, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    char *changed = g_regex_replace_eval(regex, *script, -1, 0, 0, add_flag, job, NULL);
    if (changed) {
        g_free(*script);
        *script = changed;
    }
}

static void make_program_verbose(Job *job, guint program)
{
    if (!go_test_is_program(job, job->command[program]))
        return;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    for (guint i = 0; job->command[i]; i++)
        g_strv_builder_add_many(command, job->command[i], i == program ? "-test.v" : NULL, NULL);
    g_strfreev(job->command);
    job->command = g_strv_builder_end(command);
}

void go_test_make_verbose(Job *job)
{
    guint script = wrapped_command_script(job->command);
    if (go_test_sets_verbosity(job->command))
        return;
    if (script)
        make_script_verbose(job, &job->command[script]);
    else
        make_program_verbose(job, wrapped_command_program(job->command));
}
