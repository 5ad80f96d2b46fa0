#include "controller/run/load_failure.h"

#include "base/files.h"
#include "base/list.h"
#include "base/process.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"

enum {
    MOST_VERDICTS = 1000
};

static bool folder_holds(const char *folder, const char *name)
{
    /* libtool builds in .libs, and wildcards skip hidden folders. */
    for (const char *const *start = STRINGS("**/", "**/.libs/"); *start; start++) {
        g_autofree char *pattern = g_strconcat(*start, name, NULL);
        g_autoptr(GPtrArray) found = file_glob(folder, pattern);
        if (found->len)
            return true;
    }
    return false;
}

/* Whether some build has made a file called NAME. This one may have stopped installing it, so the
 * work trees and the earlier builds count too. Of a build made elsewhere, only its files are known.
 */
static bool project_builds(const LoadContext *context, const char *name)
{
    for (const char *const *part = STRINGS("trees", "builds"); context->state && *part; part++) {
        g_autofree char *folder = g_build_filename(context->state, *part, NULL);
        if (folder_holds(folder, name))
            return true;
    }
    if (context->built_here)
        return false;
    each_in (const Mount, mount, context->job->mounts) {
        g_autofree char *own = g_path_get_basename(mount->host);
        if (g_str_equal(own, name) || folder_holds(mount->host, name))
            return true;
    }
    return false;
}

/* Whether the library that this host's compilers link against has SYMBOL. */
static bool host_library_has(Arch arch, const char *library, const char *symbol)
{
    const char *triple = arch_info(arch)->triple;
    g_autofree char *native = g_build_filename("/usr/lib", triple, library, NULL);
    g_autofree char *cross = g_build_filename("/usr", triple, "lib", library, NULL);
    g_autoptr(GMappedFile) file =
        g_mapped_file_new(native, FALSE, NULL) ?: g_mapped_file_new(cross, FALSE, NULL);
    g_autofree char *name = g_strconcat(" ", symbol, NULL);
    *name = '\0';
    return file && g_mapped_file_get_length(file) &&
           memmem(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), name,
                  strlen(symbol) + 2);
}

/* The loader does not say which library should have had SYMBOL. It is one of the project's if
 * OBJECT needs any, or is itself a library that the project builds, unless the image's libraries
 * are merely older than those that OBJECT was linked against. */
static bool is_project_symbol(const LoadContext *context, const char *object, const char *symbol)
{
    const Job *job = context->job;
    g_autofree char *guest = guest_find_program(job, object);
    g_autofree char *host = guest_to_host(job, guest ?: object);
    g_autofree char *name = g_path_get_basename(object);
    if (!host)
        return false;
    g_auto(Linkage) linkage = linkage_read(host, host);
    bool own = strstr(name, ".so") && project_builds(context, name);
    for (char **library = linkage.needed; *library; library++) {
        if (project_builds(context, *library))
            own = true;
        else if (host_library_has(job->arch, *library, symbol))
            return false;
    }
    return own;
}

static bool is_project_fault(const LoadContext *context, const LoadError *error)
{
    g_autofree char *name = g_path_get_basename(error->file);
    if ((*error->file == '/' && guest_is_system_path(error->file)) ||
        g_regex_match_simple(
            "version `?(GLIBC|GLIBCXX|CXXABI|GCC)_|allocate|failed to map|Too many",
            error->complaint, G_REGEX_RAW, 0))
        return false;
    return error->symbol ? is_project_symbol(context, error->file, error->symbol)
                         : project_builds(context, name);
}

/* Every run of such a cell ends the same way, and at once, while the answer takes a search of whole
 * folders. */
static bool is_project_fault_cached(const LoadContext *context, const LoadError *error)
{
    static GMutex lock;
    static GHashTable *verdicts;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autofree char *key =
        g_strconcat(context->job->key.hex, error->file, ": ", error->complaint, NULL);
    void *verdict = NULL;

    verdicts = verdicts ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_lookup_extended(verdicts, key, NULL, &verdict))
        return verdict != NULL;
    if (g_hash_table_size(verdicts) >= MOST_VERDICTS)
        g_hash_table_remove_all(verdicts);
    bool own = is_project_fault(context, error);
    g_hash_table_insert(verdicts, g_steal_pointer(&key), GINT_TO_POINTER(own));
    return own;
}

/* With no program or folder in it, so that all the tests which one library stops share a cluster.
 */
static char *message_of(const LoadError *error)
{
    g_autofree char *name = g_path_get_basename(error->file);
    return error->symbol ? g_strdup(error->complaint)
                         : g_strconcat(name, ": ", error->complaint, NULL);
}

void load_failure_set(RunReport *report, char *message)
{
    Finding *finding = finding_new();
    finding->format = g_strdup("loader");
    finding->message = message;
    g_hash_table_insert(finding->fields, g_strdup("kind"), g_strdup("load error"));

    Evidence *evidence = evidence_new();
    evidence->reason = g_strconcat("could not be loaded: ", message, NULL);
    g_ptr_array_add(evidence->findings, finding);
    report->result.outcome = OUTCOME_WRONG_EXIT;
    g_clear_pointer(&report->result.load_error, load_error_free);
    g_free(report->result.reason);
    report->result.reason = g_strdup(evidence->reason);
    run_report_add_failure(report, NULL, evidence);
}

void load_failure_blame(const LoadContext *context, RunReport *report)
{
    const LoadError *error = report->result.load_error;
    if (error && is_project_fault_cached(context, error))
        load_failure_set(report, message_of(error));
}
