#include "jobs/project/stress_check.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/list.h"
#include "base/pattern.h"
#include "jobs/file_glob.h"
#include "jobs/guest.h"

typedef struct {
    const Toml *family;
    char *source;     /* Matches the NAME=value settings that it is about. */
    Pattern *pattern; /* Compiled when it is first needed. */
    char *library;
    char *marker;    /* A string that only a build which obeys them has in that library. */
    GStrv variables; /* Those that name the runtime's folder. */
    GStrv folders;   /* Where images have it. */
    char *needs;
} StressCheck;

struct StressChecker {
    GPtrArray *checks;
    GMutex lock;
    GHashTable *searches;     /* A host folder and a library's name -> GPtrArray of paths */
    GHashTable *marker_cache; /* A file's identity and a marker -> whether it has it */
};

static void check_free(StressCheck *check)
{
    g_free(check->source);
    g_clear_pointer(&check->pattern, pattern_free);
    g_free(check->library);
    g_free(check->marker);
    g_strfreev(check->variables);
    g_strfreev(check->folders);
    g_free(check->needs);
    g_free(check);
}

static StressCheck *read_check(const Toml *family, const Toml *table)
{
    StressCheck *check = g_new0(StressCheck, 1);
    g_autoptr(GError) error = NULL;
    check->family = family;
    if (!toml_text(table, "settings", &check->source, &error) ||
        !toml_text(table, "library", &check->library, &error) ||
        !toml_text(table, "marker", &check->marker, &error) ||
        !toml_texts(table, "variables", &check->variables, &error) ||
        !toml_texts(table, "folders", &check->folders, &error) ||
        !toml_text(table, "needs", &check->needs, &error))
        g_error("%s", error->message);
    return check;
}

StressChecker *stress_checker_new(const Presets *presets)
{
    StressChecker *checker = g_new0(StressChecker, 1);
    checker->checks = list_new(check_free);
    checker->searches =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    checker->marker_cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_mutex_init(&checker->lock);

    each_in (const Toml, family, presets_files(presets)) {
        g_autoptr(GPtrArray) tables = NULL;
        toml_tables(family, "check", &tables, NULL);
        each_in (const Toml, table, tables)
            g_ptr_array_add(checker->checks, read_check(family, table));
    }
    return checker;
}

void stress_checker_free(StressChecker *checker)
{
    g_ptr_array_unref(checker->checks);
    g_hash_table_unref(checker->searches);
    g_hash_table_unref(checker->marker_cache);
    g_mutex_clear(&checker->lock);
    g_free(checker);
}

/* As a whole C string, of 8-bit or of 16-bit characters. */
static bool file_has_string(const char *path, const char *text)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *data = file ? g_mapped_file_get_contents(file) : NULL;
    if (!data)
        return false;
    size_t size = g_mapped_file_get_length(file);
    size_t count = strlen(text) + 1;
    g_autofree gunichar2 *wide = g_utf8_to_utf16(text, -1, NULL, NULL, NULL);
    return memmem(data, size, text, count) || memmem(data, size, wide, count * sizeof *wide);
}

static bool has_marker(StressChecker *checker, const StressCheck *check, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    g_autofree char *key =
        g_strdup_printf("%s %s %jd %jd.%ld", check->marker, path, (intmax_t)status.st_size,
                        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    void *found = NULL;
    if (!g_hash_table_lookup_extended(checker->marker_cache, key, NULL, &found)) {
        found = GINT_TO_POINTER(file_has_string(path, check->marker));
        g_hash_table_insert(checker->marker_cache, g_steal_pointer(&key), found);
    }
    return found != NULL;
}

/* Adds the library that lies in the host's FOLDER or, failing that, every one beneath it. */
static void search(StressChecker *checker, const StressCheck *check, const char *folder,
                   GPtrArray *found)
{
    if (!folder)
        return;
    g_autofree char *direct = g_build_filename(folder, check->library, NULL);
    if (g_file_test(direct, G_FILE_TEST_IS_REGULAR)) {
        g_ptr_array_add(found, g_steal_pointer(&direct));
        return;
    }

    GPtrArray *files = g_hash_table_lookup(checker->searches, direct);
    if (!files) {
        g_autofree char *pattern = g_strconcat("**/", check->library, NULL);
        files = file_glob(folder, pattern);
        g_hash_table_insert(checker->searches, g_steal_pointer(&direct), files);
    }
    each_in (const char, file, files)
        g_ptr_array_add(found, g_build_filename(folder, file, NULL));
}

/* The copies of the library that the job may load, from the likeliest place that has any: beside
 * its program, where its variables point, anywhere in its mounts, or in its image. */
static GPtrArray *find_libraries(StressChecker *checker, const StressCheck *check, const Job *job)
{
    GPtrArray *found = list_new(g_free);
    g_autofree char *program = guest_to_host(job, job->command[0]);
    g_autofree char *beside = program ? g_path_get_dirname(program) : NULL;
    Arch arch;
    if (program && arch_of_file(program, &arch, NULL))
        search(checker, check, beside, found);

    for (char **name = check->variables; *name && !found->len; name++) {
        const char *value = g_environ_getenv(job->env, *name);
        if (job->pass_env && g_strv_contains((const char *const *)job->pass_env, *name))
            value = g_getenv(*name) ?: value;
        g_autofree char *path = value ? g_canonicalize_filename(value, job->folder) : NULL;
        g_autofree char *folder = path ? guest_to_host(job, path) : NULL;
        search(checker, check, folder, found);
    }
    if (!found->len)
        each_in (const Mount, mount, job->mounts)
            search(checker, check, mount->host, found);
    for (char **path = check->folders; *path && !found->len; path++) {
        g_autofree char *folder = guest_to_host(job, *path);
        search(checker, check, folder, found);
    }
    return found;
}

static const char *find_setting(StressCheck *check, const Job *job)
{
    check->pattern = check->pattern ?: pattern_new(check->source, NULL);
    for (char **setting = job->env; *setting; setting++)
        if (pattern_find(check->pattern, *setting, strlen(*setting), NULL))
            return *setting;
    return NULL;
}

static char *apply(StressChecker *checker, StressCheck *check, const Job *job, Runtime runtime)
{
    const char *setting = find_setting(check, job);
    if (!setting)
        return NULL;
    g_autoptr(GPtrArray) libraries = find_libraries(checker, check, job);
    each_in (const char, library, libraries)
        if (!has_marker(checker, check, library))
            return g_strdup_printf("%s needs %s, and %s is not from one", setting, check->needs,
                                   library);

    bool expected =
        runtime.family == check->family || g_environ_getenv(job->env, check->variables[0]) != NULL;
    if (libraries->len || !expected || !job->image.host)
        return NULL;
    return g_strdup_printf("%s needs %s, and there is no %s to tell by; set %s to its folder",
                           setting, check->needs, check->library, check->variables[0]);
}

char *stress_checker_why_ignored(StressChecker *checker, const Job *job, Runtime runtime)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&checker->lock);
    each_in (StressCheck, check, checker->checks) {
        char *reason = apply(checker, check, job, runtime);
        if (reason)
            return reason;
    }
    return NULL;
}
