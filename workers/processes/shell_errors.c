#include "workers/processes/shell_errors.h"

#include <sys/wait.h>

#include "base/list.h"
#include "base/pattern.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/guest.h"
#include "jobs/load_error.h"
#include "jobs/wrapper_programs.h"
#include "workers/processes/probes.h"

enum {
    LINE_WIDTH = 200,
    MOST_ERRORS = 100,
};

/* As in "/bin/sh: 1: ./a: not found" and "timeout: failed to run command './a': No such file or
 * directory". Of these causes only "not found" is never about some other file. Bash's `type`
 * and `hash` say it too, but start nothing. */
static const char start_error[] =
    "^(?<speaker>[^:\\n]+): (?<number>(?:line )?\\d+: )?+(?!type: |hash: )(?:exec: |failed to run "
    "command )?"
    "(?:'|\xe2\x80\x98)?(?<program>[^\\n]*?)(?:'|\xe2\x80\x99)?(?:: )?"
    "(?:(?<=: )(?<certain>(?:command )?not found)|(?<=: )(?:No such file or directory"
    "|Permission denied|Exec format error|required file not found)"
    "|" LOAD_ERROR_OF_LIBRARY "|" LOAD_ERROR_OF_SYMBOL ")$";

static void start_error_free(StartError *error)
{
    g_free(error->line);
    g_free(error);
}

/* A wrapper starts its messages with its own name, or with its script's. */
static bool is_top_level_name(const ProcessList *processes, const char *name)
{
    each_in (const RunProcess, process, processes->all)
        if (process->is_top_level && g_strv_contains((const char *const *)process->argv, name))
            return true;
    return false;
}

/* The shell that a program starts with system() has the same name as the test's own, so then the
 * command is looked for in the top-level scripts. */
static bool is_top_level_command(const ProcessList *processes, const char *speaker,
                                 const char *program)
{
    if (!wrapper_is_shell(wrapper_system_name(speaker)))
        return true;
    g_autofree char *escaped = g_regex_escape_string(program, -1);
    g_autofree char *command = g_strconcat("(^|[\\s;&|(`])", escaped, "($|[\\s;&|)`<>])", NULL);
    each_in (const RunProcess, process, processes->all)
        for (char **word = process->argv; process->is_top_level && *word; word++)
            if (process->is_wrapper && g_regex_match_simple(command, *word, G_REGEX_RAW, 0))
                return true;
    return false;
}

static bool ran_a_program(const ProcessList *processes)
{
    each_in (const RunProcess, process, processes->all)
        if (run_process_is_program(process))
            return true;
    return false;
}

/* Whether SPEAKER, as in "env: 'bc': No such file or directory", names only programs that way. */
static bool opens_no_files(const char *speaker)
{
    return wrapper_list_has(" env nice nohup stdbuf timeout xargs ", wrapper_system_name(speaker));
}

GPtrArray *shell_errors_find_starts(const Job *job, const ProcessList *processes, GBytes *output,
                                    bool passed)
{
    static Pattern *pattern;
    GPtrArray *errors = list_new(start_error_free);
    size_t size = 0;
    const char *text = g_bytes_get_data(output, &size) ?: "";
    if (!processes->start_failed && !memmem(text, size, "not found", strlen("not found")))
        return errors;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, pattern_new(start_error, NULL));

    PatternMatch match;
    for (const char *at = text;
         errors->len < MOST_ERRORS && pattern_find(pattern, at, (size_t)(text + size - at), &match);
         at = match.groups[0].start + match.groups[0].size) {
        g_autofree char *line = pattern_text(&match, 0);
        g_autofree char *speaker = pattern_text(&match, pattern_group(pattern, "speaker"));
        g_autofree char *program = pattern_text(&match, pattern_group(pattern, "program"));
        /* A shell gives the line's number, which a test's own "not found" lacks. */
        bool certain = match.groups[pattern_group(pattern, "certain")].start &&
                       match.groups[pattern_group(pattern, "number")].start &&
                       is_top_level_command(processes, speaker, program);
        if (!(certain || processes->start_failed) || !is_top_level_name(processes, speaker))
            continue;
        bool of_image = *program && (!strchr(program, '/') || guest_is_system_path(program));
        if (of_image && (!passed || ran_a_program(processes)) &&
            probes_are_only_uses(job, processes, speaker, program))
            continue;
        StartError error = {text_one_line(line, LINE_WIDTH), of_image,
                            certain || opens_no_files(speaker)};
        g_ptr_array_add(errors, g_memdup2(&error, sizeof error));
    }
    return errors;
}

bool shell_errors_started_nothing(const ProcessList *processes)
{
    return processes->start_failed && !ran_a_program(processes);
}

/* Python, Java and Mono exit with 1, Go with 2, Rust with 101, and older Mono with 255. */
const RunProcess *shell_errors_find_exit(const ProcessList *processes)
{
    each_in (const RunProcess, process, processes->all) {
        int code = WIFEXITED(process->status) ? WEXITSTATUS(process->status) : 0;
        if (run_process_is_program(process) &&
            (code == 1 || code == 2 || code == 101 || code == 255))
            return process;
    }
    return NULL;
}

/* Whether the runtime that prints FORMAT, such as python for "python-exception", ran and always
 * succeeded. Then it only logged the exception, and the program that failed is another. */
static bool was_only_logged(const ProcessList *processes, const char *format)
{
    bool ran = false;
    each_in (const RunProcess, process, processes->all) {
        if (!process->is_top_level ||
            strncmp(run_process_name(process), format, strcspn(format, "-")) != 0)
            continue;
        if (process->status)
            return false;
        ran = true;
    }
    return ran;
}

const Finding *shell_errors_find_cause(const ProcessList *processes, const Evidence *evidence)
{
    each_in (const Finding, finding, evidence->findings) {
        bool is_exception = g_strv_contains(
            STRINGS("java-exception", "dotnet-exception", "python-exception", "node"),
            finding->format);
        if (is_exception
                ? !was_only_logged(processes, finding->format)
                : finding->asserted || g_strv_contains(STRINGS("go", "rust"), finding->format))
            return finding;
    }
    return NULL;
}
