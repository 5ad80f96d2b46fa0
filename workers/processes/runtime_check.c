#include "workers/processes/runtime_check.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"
#include "jobs/project/presets.h"

typedef struct {
    char *name;
    GStrv markers;         /* Strings in its program. */
    GStrv needs;           /* Globs for a library that its program links to. */
    GStrv libraries;       /* Globs, from its program's folder, for a library that it opens. */
    GStrv library_markers; /* Strings in that library; NULL if being there is enough. */
    GHashTable *verdicts;  /* A program's guest path -> whether it is this runtime */
} Identity;

struct RuntimeCheck {
    const Job *job;
    GPtrArray *identities;
};

static void identity_free(Identity *identity)
{
    g_free(identity->name);
    g_strfreev(identity->markers);
    g_strfreev(identity->needs);
    g_strfreev(identity->libraries);
    g_strfreev(identity->library_markers);
    g_hash_table_unref(identity->verdicts);
    g_free(identity);
}

static Identity *identity_read(const Toml *table)
{
    Identity *identity = g_new0(Identity, 1);
    identity->verdicts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    toml_text(table, "name", &identity->name, NULL);
    toml_texts(table, "markers", &identity->markers, NULL);
    toml_texts(table, "needs", &identity->needs, NULL);
    toml_texts(table, "libraries", &identity->libraries, NULL);
    toml_texts(table, "library_markers", &identity->library_markers, NULL);
    return identity;
}

RuntimeCheck *runtime_check_new(const Job *job)
{
    RuntimeCheck *check = g_new(RuntimeCheck, 1);
    *check = (RuntimeCheck){job, list_new(identity_free)};
    if (!*job->config.runtimes)
        return check;
    Presets *presets = presets_new();
    each_in (const Toml, file, presets_files(presets)) {
        const Toml *table = toml_get(file, "identity");
        if (g_strv_contains((const char *const *)job->config.runtimes,
                            toml_get(table, "name")->text))
            g_ptr_array_add(check->identities, identity_read(table));
    }
    presets_free(presets);
    return check;
}

void runtime_check_free(RuntimeCheck *check)
{
    g_ptr_array_unref(check->identities);
    g_free(check);
}

static bool has_library(const Identity *identity, const char *folder)
{
    for (char **glob = identity->libraries; glob && *glob; glob++) {
        g_autoptr(GPtrArray) files = file_glob(folder, *glob);
        each_in (const char, file, files) {
            g_autofree char *path = g_build_filename(folder, file, NULL);
            if (!identity->library_markers || linkage_holds_any(path, identity->library_markers))
                return true;
        }
    }
    return false;
}

static bool links_to_it(const Identity *identity, const char *program)
{
    g_auto(Linkage) linkage = linkage_read(program, program);
    for (char **name = linkage.needed; *name; name++)
        for (char **glob = identity->needs; glob && *glob; glob++)
            if (g_pattern_match_simple(*glob, *name))
                return true;
    return false;
}

/* Only under qemu-user are a program's children known. Elsewhere, one that can start others may
 * have started the runtime, unless its name says that it is a runtime itself. */
static bool may_hide_it(const Job *job, const char *path, const char *host)
{
    g_autofree char *name = g_path_get_basename(path);
    return job->engine != ENGINE_QEMU_USER &&
           !g_strv_contains((const char *const *)job->config.programs, name) &&
           linkage_holds_any(host,
                             (GStrv)STRINGS("execv", "execl", "posix_spawn", "popen", "system"));
}

/* A program that names one of the config's variables may well obey it. And one that the run itself
 * made is gone, so nothing can be said against it. */
static bool examine(const Job *job, const Identity *identity, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, job->folder);
    g_autofree char *host = guest_to_host(job, absolute);
    g_autofree char *folder = host ? g_path_get_dirname(host) : NULL;
    return !host || linkage_holds_any(host, identity->markers) || links_to_it(identity, host) ||
           has_library(identity, folder) || linkage_holds_any(host, job->config.variables) ||
           may_hide_it(job, path, host);
}

static bool is_runtime(const Job *job, Identity *identity, const char *path)
{
    void *verdict = NULL;
    if (!g_hash_table_lookup_extended(identity->verdicts, path, NULL, &verdict)) {
        verdict = GINT_TO_POINTER(examine(job, identity, path));
        g_hash_table_insert(identity->verdicts, g_strdup(path), verdict);
    }
    return verdict != NULL;
}

/* A script that starts no program is itself the program. */
static bool script_names_a_variable(const Job *job)
{
    for (char **word = job->command; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, job->folder);
        g_autofree char *host = guest_to_host(job, path);
        if (host && linkage_holds_any(host, job->config.variables))
            return true;
        for (char **name = job->config.variables; *name; name++)
            if (strstr(*word, *name))
                return true;
    }
    return false;
}

static char *why_absent(const Job *job, Identity *identity, const ProcessList *processes,
                        const char *view)
{
    const RunProcess *program = NULL;
    each_in (const RunProcess, process, processes->all) {
        if (process->is_wrapper || (process->is_top_level && !run_process_is_program(process)))
            continue;
        bool in_view = view && g_str_has_prefix(process->path, view);
        if (is_runtime(job, identity, process->path + (in_view ? strlen(view) : 0)))
            return NULL;
        program = process->is_top_level ? process : program;
    }
    if (!program)
        return script_names_a_variable(job)
                   ? NULL
                   : g_strdup_printf("the config is for %s, which did not run", identity->name);
    g_autofree char *name = text_printable(run_process_name(program));
    return g_strdup_printf("the config is for %s, and this %s is not that", identity->name, name);
}

char *runtime_check_why_untested(RuntimeCheck *check, const ProcessList *processes,
                                 const char *view)
{
    char *why = NULL;
    each_in (Identity, identity, check->identities)
        why = why ?: processes->cut_off ? NULL : why_absent(check->job, identity, processes, view);
    return why;
}
