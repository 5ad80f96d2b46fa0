#include "jobs/build/diagnosis.h"

#include <signal.h>

enum {
    LINE_WIDTH = 200
};

/* These are the host's fault, whatever else went wrong as a result. A line that starts with a
 * number and a bar is source code that the compiler quotes. */
static const char lack_of_resources[] =
    "^(?!\\s*\\d+ \\|).*(Killed signal|Terminated signal|\\] Killed$|unable to execute command: "
    "Killed|"
    "terminated with signal 9|out of memory allocating|(fatal error|LLVM ERROR): out of memory|"
    "memory exhausted|Cannot allocate memory)";

/* These are the commit's, even after a `configure` that did not find some optional tool: an error
 * at a line of source, a missing symbol, or a script of its own that is gone or cannot be run. */
static const char commit_faults[] =
    "^\\S+:\\d+(:\\d+)?: (fatal )?error: |undefined reference to |"
    "(^|: )\\.\\.?/\\S+: (not found|No such file or directory|Permission denied)$|"
    "^(ba)?sh: (0: cannot open [^/]|[^/\\s]\\S*: No such file or directory$)";

static const char host_faults[] =
    "command not found|: not found$|Error 12[67]$|out of memory|"
    "Could not resolve|Temporary failure in name resolution|Network is unreachable|"
    "Connection (refused|reset|timed out)|Cannot connect to the Docker daemon";

/* A header in angle brackets, as the compiler quotes it, or a library. A header that only some
 * processors have does not count: the commit should not have asked for it on the others. */
static const char missing_dependency[] =
    "fatal error: '?(?!\\w*intrin\\.h|cpuid\\.h|arm_|asm/|sys/)(\\S+?)(: No such file or directory|"
    "' file not found)\\n.*<\\1>|cannot find -l";

/* What comes before these names a temporary file or the linker, and the "error:" that follows them
 * says nothing. */
static const char *const linker_errors[] = {"undefined reference to ", "multiple definition of ",
                                            "cannot find -l"};

/* Cuts LINE where the linker goes on to name another temporary file. NULL if it has no error. */
static char *linker_error_in(char *line)
{
    for (size_t i = 0; i < G_N_ELEMENTS(linker_errors); i++) {
        char *start = strstr(line, linker_errors[i]);
        if (start) {
            start[strcspn(start, ";")] = '\0';
            return start;
        }
    }
    return NULL;
}

/* Once a command has failed, make only says so and leaves each folder. */
static bool is_echo_of_make(const char *line)
{
    return g_regex_match_simple("^g?make(\\[\\d+\\])?: (\\*\\*\\* \\[.*\\] Error \\d+$|Leaving |"
                                "\\*\\*\\* Waiting )",
                                line, 0, 0);
}

char *diagnosis_error_line(const ProcessResult *result)
{
    g_autofree char *valid = g_utf8_make_valid(result->errors->str, (gssize)result->errors->len);
    g_auto(GStrv) lines = g_strsplit(g_strstrip(valid), "\n", -1);
    const char *best = "";
    for (char **line = lines; *line && !strcasestr(best, "error:"); line++) {
        char *of_linker = linker_error_in(*line);
        if (!is_echo_of_make(*line) || !*best)
            best = g_strstrip(of_linker ?: *line);
        if (of_linker)
            break;
    }
    return g_utf8_substring(best, 0, MIN(g_utf8_strlen(best, -1), LINE_WIDTH));
}

bool diagnosis_lacks_dependency(const char *log)
{
    return g_regex_match_simple(missing_dependency, log, G_REGEX_RAW, 0);
}

static bool log_matches(const ProcessResult *result, const char *pattern)
{
    return g_regex_match_simple(pattern, result->errors->str, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool diagnosis_blames_host(const ProcessResult *result)
{
    if (result->timed_out)
        return false;
    if (result->status == 128 + SIGKILL || result->status == 128 + SIGTERM ||
        log_matches(result, lack_of_resources))
        return true;
    return !log_matches(result, commit_faults) &&
           (result->status == 126 || result->status == 127 || log_matches(result, host_faults));
}
