#include "workers/processes/probes.h"

#include "base/files.h"
#include "base/list.h"
#include "jobs/guest.h"
#include "jobs/wrapper_programs.h"

enum {
    LARGEST_SCRIPT = 4 << 20
};

/* A program's name goes between these two. `arguments` has only words that the shell leaves as they
 * are, so `checked` and `ends` match only if there is no other kind. `required` is for
 * `|| exit 1` and the like. */
static const char before_program[] =
    "(?:(?<condition>\\b(?:if|elif|while|until) )|^|[;&|(`{]|\\b(?:then|else|do) )[ \\t!]*";
static const char after_program[] =
    "(?![\\w./=-])(?<arguments>(?: +(?!\\d>)[\\w.,:=%+-]++)*+)(?: *[\\d&]?>+ *[&\\w/.]+)*+ *"
    "(?=(?<required>(?:\\)\"? *)?\\|\\| *(?:\\{[^}]*?)?\\b(?:exit(?! +0)|die|fail)\\b)|"
    "(?<checked>(?:\\)\"? *)?(?:\\|\\||&&))|(?<ends>;|$)|)";

static bool has_group(const GMatchInfo *use, const char *name)
{
    int start = -1;
    return g_match_info_fetch_named_pos(use, name, &start, NULL) && start >= 0;
}

/* `mono test.exe || true` is checked too, but is the test itself. So a probe names no file. */
static bool is_probe(const Job *job, const GMatchInfo *use)
{
    g_autofree char *text = g_match_info_fetch_named(use, "arguments");
    g_auto(GStrv) arguments = g_strsplit(g_strstrip(text), " ", -1);
    if (has_group(use, "required"))
        return false;
    if (g_str_equal(text, "--version") || g_str_equal(text, "--help"))
        return true;
    for (char **argument = arguments; *argument; argument++) {
        g_autofree char *path = g_canonicalize_filename(*argument, job->folder);
        g_autofree char *host = **argument ? guest_to_host(job, path) : NULL;
        if (host)
            return false;
    }
    return has_group(use, "checked") || (has_group(use, "condition") && has_group(use, "ends"));
}

/* NULL if it cannot be read. A shell that was given -c goes by its own name. */
static char *read_script(const Job *job, const ProcessList *processes, const char *script)
{
    if (!wrapper_is_shell(wrapper_system_name(script))) {
        g_autofree char *path = g_canonicalize_filename(script, job->folder);
        g_autofree char *host = guest_to_host(job, path);
        return host ? files_read(host, LARGEST_SCRIPT, NULL, NULL) : NULL;
    }
    GString *words = g_string_new(NULL);
    each_in (const RunProcess, process, processes->all)
        for (char **word = process->argv; process->is_top_level && *word; word++)
            if (wrapper_is_shell(wrapper_system_name(process->path)))
                g_string_append_printf(words, "%s\n", *word);
    return g_string_free(words, FALSE);
}

bool probes_are_only_uses(const Job *job, const ProcessList *processes, const char *script,
                          const char *program)
{
    g_autofree char *text = read_script(job, processes, script);
    g_autofree char *escaped = g_regex_escape_string(program, -1);
    g_autofree char *source = g_strconcat(before_program, escaped, after_program, NULL);
    g_autoptr(GRegex) regex = g_regex_new(source, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) use = NULL;
    if (!text || !regex || !g_regex_match(regex, text, 0, &use))
        return false;
    for (; g_match_info_matches(use); g_match_info_next(use, NULL))
        if (!is_probe(job, use))
            return false;
    return true;
}
