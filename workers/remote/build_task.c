#include "workers/remote/build_task.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/files.h"
#include "base/host.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/paths.h"
#include "base/process.h"

/* "/src/vm" does not start "/src/vm2". */
static bool starts_with_path(const char *text, const char *path)
{
    if (!g_str_has_prefix(text, path))
        return false;
    char next = text[strlen(path)];
    return !g_ascii_isalnum(next) && next != '-' && next != '_' && next != '.';
}

/* TEXT with each of the controller's paths replaced by ours, as PLACES maps them. The longest match
 * wins, since a checkout lies within the project's folder. */
static char *relocate(const char *text, GHashTable *places)
{
    g_autofree const char **paths = (const char **)g_hash_table_get_keys_as_array(places, NULL);
    GString *moved = g_string_new(NULL);
    while (*text) {
        const char *best = "";
        for (const char **path = paths; *path; path++)
            if (strlen(*path) > strlen(best) && starts_with_path(text, *path))
                best = *path;
        if (*best)
            g_string_append(moved, g_hash_table_lookup(places, best));
        else
            g_string_append_c(moved, *text);
        text += MAX(strlen(best), 1);
    }
    return g_string_free(moved, FALSE);
}

static GStrv relocate_all(GStrv originals, GHashTable *places)
{
    GStrv words = g_strdupv(originals);
    for (char **word = words; *word; word++) {
        g_autofree char *original = *word;
        *word = relocate(original, places);
    }
    return words;
}

static bool copy_inputs(const WireBuild *build, const BuildHost *host, GHashTable *places,
                        Cancel *cancel, GError **error)
{
    g_autoptr(CachePins) pins = cache_pins_new();
    each_in (const WireBuildInput, input, build->inputs) {
        g_autofree char *original =
            fetcher_content(host->fetcher, &input->hash, pins, cancel, error);
        g_autofree char *copy =
            g_strdup_printf("%s/input-%u", host->scratch, g_hash_table_size(places));
        if (!original || !files_copy(original, copy, error))
            return false;
        g_hash_table_insert(places, input->path, g_steal_pointer(&copy));
    }
    return true;
}

/* Wraps COMMAND in an `env` that unsets this process's variables, which may be secrets. It leaves
 * the basic ones, those named in PASSED and those set in ENV. */
static GStrv without_our_variables(GStrv command, GStrv env, GStrv passed)
{
    const char *const *basic = STRINGS("PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "TZ");
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) ours = g_listenv();
    g_strv_builder_add(words, "env");
    for (char **name = ours; *name; name++)
        if (**name && !g_strv_contains(basic, *name) && !g_environ_getenv(env, *name) &&
            !g_strv_contains((const char *const *)passed, *name))
            g_strv_builder_add_many(words, "-u", *name, NULL);
    g_strv_builder_addv(words, (const char **)command);
    return g_strv_builder_end(words);
}

static bool execute(const WireBuild *build, GStrv pass_env, GHashTable *places, const char *log,
                    ProcessResult *result, Cancel *cancel, GError **error)
{
    g_auto(GStrv) command = relocate_all(build->argv, places);
    g_autofree char *jobs = g_strdup_printf("%d", host_cores());
    g_auto(GStrv) env = g_environ_setenv(relocate_all(build->env, places), "FARM_JOBS", jobs, TRUE);
    g_auto(GStrv) argv = without_our_variables(command, env, pass_env);
    g_autofree char *folder = relocate(build->folder, places);

    return process_run(&(ProcessSpec){.argv = (const char *const *)argv,
                                      .env = (const char *const *)env,
                                      .folder = folder,
                                      .log = log,
                                      .timeout = build->timeout},
                       cancel, result, error);
}

/* Gives a shared lock on CACHE. First empties it, if it is over LIMIT and no other build uses it.
 */
static Fd lock_build_cache(const char *cache, int64_t limit)
{
    g_autofree char *lock_path = g_strconcat(cache, ".lock", NULL);
    g_autofree char *doomed = g_strconcat(cache, ".old", NULL);
    Fd lock = lock_try(lock_path);
    if (lock < 0)
        lock = open(lock_path, O_RDWR | O_CLOEXEC);
    else if (files_remove(doomed, NULL) && files_disk_use(cache) > limit &&
             rename(cache, doomed) == 0)
        files_remove(doomed, NULL);
    TEMP_FAILURE_RETRY(flock(lock, LOCK_SH));
    return lock;
}

bool build_task_run(const WireBuild *build, const BuildHost *host, Cancel *cancel, GError **error)
{
    const char *scratch = host->scratch;
    if (!build->argv || !build->env || !build->folder || !build->out || !build->cache)
        return error_fail(error, "a build's description is incomplete");

    g_autofree char *made = g_build_filename(scratch, "made", NULL);
    g_autofree char *out = g_build_filename(made, "out", NULL);
    g_autofree char *log = g_build_filename(made, "log", NULL);
    g_autofree char *tarball = g_strconcat(made, ".tar.zst", NULL);
    g_autofree char *cache = paths_cache("build-cache");
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_hash_table_insert(places, build->out, g_strdup(out));
    g_hash_table_insert(places, build->cache, g_strdup(cache));
    g_auto(ProcessResult) result = {0};
    G_GNUC_UNUSED g_auto(Fd) lock = lock_build_cache(cache, host->spec->cache_size);

    if (!files_remove(scratch, error) || !files_make_folder(out, error) ||
        !files_make_folder(cache, error) || !copy_inputs(build, host, places, cancel, error) ||
        !execute(build, host->spec->pass_env, places, log, &result, cancel, error) ||
        !archive_pack(made, NULL, tarball, error))
        return false;

    g_autofree char *query =
        wire_build_result_query(&(WireBuildResult){build->lease, result.status, result.timed_out});
    return client_send_file(host->client, query, tarball, cancel, error) &&
           files_remove(scratch, error);
}
