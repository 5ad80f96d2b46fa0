#include "workers/remote/build_task.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/files.h"
#include "base/host.h"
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

/* TEXT with each of the controller's paths in PLACES put where it is here. The longest match wins,
 * since a checkout lies within the project's folder. */
static char *relocate(const char *text, json_t *places)
{
    GString *moved = g_string_new(NULL);
    while (*text) {
        const char *best = "";
        const char *there = NULL;
        json_t *here = NULL;
        json_object_foreach (places, there, here) {
            if (strlen(there) > strlen(best) && starts_with_path(text, there))
                best = there;
        }
        if (*best)
            g_string_append(moved, json_get_text(places, best));
        else
            g_string_append_c(moved, *text);
        text += MAX(strlen(best), 1);
    }
    return g_string_free(moved, FALSE);
}

static GStrv relocate_all(const json_t *task, const char *key, json_t *places)
{
    GStrv words = json_to_strv(json_object_get(task, key));
    for (char **word = words; *word; word++) {
        g_autofree char *original = *word;
        *word = relocate(original, places);
    }
    return words;
}

static bool copy_inputs(const json_t *task, const BuildHost *host, json_t *places, Cancel *cancel,
                        GError **error)
{
    g_autoptr(CachePins) pins = cache_pins_new();
    const char *there = NULL;
    json_t *named = NULL;
    json_object_foreach (json_object_get(task, "inputs"), there, named) {
        Hash hash = {0};
        hash_parse(json_string_value(named), &hash);
        g_autofree char *original = fetcher_content(host->fetcher, &hash, pins, cancel, error);
        g_autofree char *copy =
            g_strdup_printf("%s/input-%zu", host->scratch, json_object_size(places));
        if (!original || !files_copy(original, copy, error))
            return false;
        json_object_set_new(places, there, json_text(copy));
    }
    return true;
}

/* COMMAND, under an `env` that takes away this process's variables, which may be secrets, but for
 * those that are basic, named in PASSED or set in ENV. */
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

static bool execute(const json_t *task, GStrv pass_env, json_t *places, const char *log,
                    ProcessResult *result, Cancel *cancel, GError **error)
{
    g_auto(GStrv) command = relocate_all(task, "argv", places);
    g_autofree char *jobs = g_strdup_printf("%d", host_cores());
    g_auto(GStrv) env =
        g_environ_setenv(relocate_all(task, "env", places), "FARM_JOBS", jobs, TRUE);
    g_auto(GStrv) argv = without_our_variables(command, env, pass_env);
    g_autofree char *folder = relocate(json_get_text(task, "folder"), places);

    return process_run(&(ProcessSpec){.argv = (const char *const *)argv,
                                      .env = (const char *const *)env,
                                      .folder = folder,
                                      .log = log,
                                      .timeout = json_get_int(task, "timeout")},
                       cancel, result, error);
}

/* Keeps CACHE until it is closed, having emptied it if it is over LIMIT and no other build has it.
 */
static Fd hold_build_cache(const char *cache, int64_t limit)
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

bool build_task_run(const json_t *task, const BuildHost *host, Cancel *cancel, GError **error)
{
    const char *scratch = host->scratch;
    const char *their_out = json_get_text(task, "out");
    const char *their_cache = json_get_text(task, "cache");
    if (!their_out || !their_cache || !json_get_text(task, "folder"))
        return error_fail(error, "a build's description is incomplete");

    g_autofree char *made = g_build_filename(scratch, "made", NULL);
    g_autofree char *out = g_build_filename(made, "out", NULL);
    g_autofree char *log = g_build_filename(made, "log", NULL);
    g_autofree char *tarball = g_strconcat(made, ".tar.zst", NULL);
    g_autofree char *cache = paths_cache("build-cache");
    g_autoptr(json_t) places =
        json_pack("{so so}", their_out, json_text(out), their_cache, json_text(cache));
    g_auto(ProcessResult) result = {0};
    G_GNUC_UNUSED g_auto(Fd) lock = hold_build_cache(cache, host->spec->cache_size);

    if (!files_remove(scratch, error) || !files_make_folder(out, error) ||
        !files_make_folder(cache, error) || !copy_inputs(task, host, places, cancel, error) ||
        !execute(task, host->spec->pass_env, places, log, &result, cancel, error) ||
        !archive_pack(made, NULL, tarball, error))
        return false;

    g_autofree char *what =
        g_strdup_printf("built?lease=%" G_GINT64_FORMAT "&status=%d&timed_out=%d",
                        json_get_int(task, "lease"), result.status, result.timed_out);
    g_autoptr(json_t) answer = client_send_file(host->client, what, tarball, cancel, error);
    return answer && files_remove(scratch, error);
}
