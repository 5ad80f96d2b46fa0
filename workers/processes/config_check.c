#include "workers/processes/config_check.h"

#include "base/list.h"
#include "base/text.h"
#include "jobs/wrapper_programs.h"

typedef struct {
    const ConfigSettings *config;
    GStrv args; /* These two have the run's seed. */
    GStrv env;
    const char *view; /* See Execution. */
} WantedSettings;

/* The signs are here so that 1 is not found in 0.1 or -1. */
static bool continues_word(char c)
{
    return g_ascii_isalnum(c) || c == '.' || c == '-';
}

/* Whether PART is in TEXT, and not as a piece of a longer word or number. A script may well add to
 * a list of options, or put arguments in one word. */
static bool has_part(const char *text, const char *part)
{
    size_t size = strlen(part);
    for (const char *at = text; size > 0 && (at = strstr(at, part)); at++)
        if ((at == text || !continues_word(at[-1]) || !g_ascii_isalnum(*part)) &&
            (!continues_word(at[size]) || !g_ascii_isalnum(at[size - 1])))
            return true;
    return size == 0;
}

static bool has_setting(const WantedSettings *wanted, const char *text, const char *setting)
{
    g_autoptr(GString) as_written = g_string_new(text);
    if (wanted->view)
        g_string_replace(as_written, wanted->view, "", 0);
    return has_part(as_written->str, setting);
}

/* The first process has no `env` unless it was logged, and has all that the job gave it. */
static bool has_args(const WantedSettings *wanted, const RunProcess *process)
{
    if (!process->env)
        return true;
    g_autofree char *line = g_strjoinv(" ", process->argv + (*process->argv != NULL));
    for (char **arg = wanted->args; *arg; arg++)
        if (!has_setting(wanted, line, *arg))
            return false;
    return true;
}

static const char *missing_variable(const WantedSettings *wanted, const RunProcess *process)
{
    for (char **name = wanted->config->variables; process->env && *name; name++) {
        const char *value = g_environ_getenv(wanted->env, *name);
        const char *actual = g_environ_getenv(process->env, *name);
        /* A harness may hand a variable's options to the runtime as arguments. */
        g_autofree char *line = value && *value == '-' ? g_strjoinv(" ", process->argv) : NULL;
        if (line && has_setting(wanted, line, value))
            continue;
        if (value && (!actual || !has_setting(wanted, actual, value)))
            return *name;
    }
    return NULL;
}

static bool is_runtime(const ConfigSettings *config, const RunProcess *process)
{
    for (char **glob = config->programs; *glob; glob++)
        if (g_pattern_match_simple(*glob, run_process_name(process)))
            return true;
    return false;
}

/* A preset is for its runtime, wherever that runs. Any other config is for the programs that the
 * wrappers start. Empty for a script that only uses utilities, which is then the program itself. */
static GPtrArray *find_targets(const ConfigSettings *config, const ProcessList *processes)
{
    GPtrArray *targets = g_ptr_array_new();
    each_in (RunProcess, process, processes->all)
        if (is_runtime(config, process))
            g_ptr_array_add(targets, process);
    if (targets->len > 0)
        return targets;
    each_in (RunProcess, process, processes->all)
        if (run_process_is_program(process))
            g_ptr_array_add(targets, process);
    return targets;
}

/* With no target, the settings are for whatever the first process became: `env -i sh test.sh`. */
static void add_last_of_first(GPtrArray *targets, const ProcessList *processes)
{
    const RunProcess *first = processes->all->pdata[0];
    g_ptr_array_add(targets, (void *)process_list_find(processes, first->pid));
}

/* The settings are for the program of LAST, unless arguments show which of TARGETS is meant. */
static char *why_not_reached(const WantedSettings *wanted, const GPtrArray *targets,
                             const RunProcess *last, bool has_program)
{
    const char *missing = NULL;
    const RunProcess *lacking = NULL;
    each_in (const RunProcess, process, targets) {
        bool is_meant = *wanted->args && has_program
                            ? has_args(wanted, process)
                            : g_str_equal(run_process_name(process), run_process_name(last));
        if (!is_meant)
            continue;
        if (!(missing = missing_variable(wanted, process)))
            return NULL;
        lacking = process;
    }
    g_autofree char *name = text_printable(run_process_name(lacking ?: last));
    if (missing)
        return g_strdup_printf("the config's %s did not reach %s; pass it on where the environment "
                               "is cleared or changed, as by `env -i`",
                               missing, name);
    return g_strdup_printf("the config's arguments did not reach %s; pass them on with \"$@\" in "
                           "the script, or put {args} after it in the command",
                           name);
}

/* Nothing shows which of the project's own programs is the one under test, so the settings must
 * reach each. The image's programs tend to prepare for those, unless one of them comes last. */
static char *why_untested(const WantedSettings *wanted, const ProcessList *processes)
{
    g_autoptr(GPtrArray) targets = find_targets(wanted->config, processes);
    bool has_program = targets->len > 0;
    if (!has_program)
        add_last_of_first(targets, processes);

    const RunProcess *last = targets->pdata[targets->len - 1];
    char *why = why_not_reached(wanted, targets, last, has_program);
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    each_in (const RunProcess, process, targets)
        if (!why && !*wrapper_system_name(process->path) &&
            g_hash_table_add(checked, process->path))
            why = why_not_reached(wanted, targets, process, has_program);
    return why;
}

/* jtreg runs on a JVM too, and keeps its variables from the JVMs that it starts for the tests. So
 * its arguments must have a variable's options, or its name as in -e:NAME. */
static char *why_jtreg_drops(const WantedSettings *wanted, const ProcessList *processes)
{
    each_in (const RunProcess, process, processes->all) {
        g_autofree char *line = g_strjoinv(" ", process->argv);
        if (!g_regex_match_simple(" -jar \\S*jtreg\\.jar ", line, G_REGEX_RAW, 0))
            continue;
        for (char **name = wanted->config->variables; *name; name++) {
            const char *value = g_environ_getenv(wanted->env, *name);
            if (value && !strstr(line, *name) && !has_setting(wanted, line, value))
                return g_strdup_printf(
                    "jtreg keeps the config's %s from its tests; pass it on with "
                    "-javaoptions, as `farm init jtreg` does",
                    *name);
        }
    }
    return NULL;
}

char *config_check_why_untested(const Job *job, const ProcessList *processes, uint64_t seed,
                                const char *view)
{
    const ConfigSettings *config = &job->config;
    if ((!*config->args && !*config->variables) || processes->cut_off)
        return NULL;
    g_auto(GStrv) args = job_with_seed(config->args, seed);
    g_auto(GStrv) env = job_environment(job, seed);
    WantedSettings wanted = {config, args, env, view};
    return why_jtreg_drops(&wanted, processes)
               ?: processes->all->len == 1 ? NULL
                                           : why_untested(&wanted, processes);
}
