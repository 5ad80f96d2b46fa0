#include "controller/investigate/debug/portable_replay.h"

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/mask.h"
#include "base/struct_type.h"
#include "base/units.h"
#include "controller/investigate/debug/used_tree.h"
#include "controller/model/last_write.h"

#define RUN_FILE "run.json"

/* Beside "job", in RUN_FILE. */
typedef struct {
    char *version;
    uint64_t seed;
    Micros timeout;
    char *plan; /* In base 64. */
    char *signature;
    uint64_t hash;
    GPtrArray *last_writes; /* LastWrite */
} PortableRun;
DECLARE_STRUCT_TYPE(PortableRun, portable_run)

STRUCT_TYPE(PortableRun, portable_run, FIELD(PortableRun, version), FIELD(PortableRun, seed),
            FIELD(PortableRun, timeout), FIELD(PortableRun, plan), FIELD(PortableRun, signature),
            FIELD(PortableRun, hash, .as_hex = true),
            LIST_FIELD(PortableRun, last_writes, last_write_type));

static bool write_run_file(const FailedExactRun *run, GPtrArray *writes, const char *folder,
                           GError **error)
{
    const RunSpec *spec = run->spec;
    g_auto(PortableRun) portable = {
        g_strdup(FARM_VERSION),
        spec->seed,
        spec->timeout,
        g_base64_encode(g_bytes_get_data(spec->stalls, NULL), g_bytes_get_size(spec->stalls)),
        failed_run_signature(run->evidence),
        run->steered->trace->summary.hash,
        g_ptr_array_ref(writes)};
    g_autoptr(json_t) json = struct_to_json(&portable_run_type, &portable);
    g_autofree char *path = g_build_filename(folder, RUN_FILE, NULL);

    json_object_set_new(json, "job", job_to_json(spec->job));
    g_autofree char *text = json_dumps(json, JSON_INDENT(2));
    mask_text(text);
    return files_write(path, text, strlen(text), error);
}

bool portable_replay_write(const FailedExactRun *run, GPtrArray *writes, const GPtrArray *extra,
                           const char *folder, const char *scratch, Cancel *cancel, GError **error)
{
    g_autofree char *sandbox = g_build_filename(scratch, "used-files", NULL);
    g_autofree char *root = g_build_filename(folder, "root", NULL);
    RecordedRun recorded = failed_run_recorded(run);
    g_autoptr(GHashTable) files = used_files_find(&recorded, sandbox, cancel, error);

    if (!files)
        return false;
    each_in (const char, path, extra)
        used_files_add(files, path, FILE_OPENED);
    g_autoptr(GPtrArray) read_back = NULL;
    g_autoptr(FailedExactRun) again =
        used_tree_make(run->spec->job, files, root, error) &&
                write_run_file(run, writes, folder, error)
            ? portable_replay_run(folder, &read_back, scratch, cancel, error)
            : NULL;
    return again != NULL;
}

/* A mount of which the run used nothing is not in ROOT. */
static void move_into(Job *job, const char *root)
{
    for (guint i = job->mounts->len; i-- > 0;) {
        Mount *mount = job->mounts->pdata[i];
        g_autofree char *path = g_build_filename(root, mount->guest, NULL);
        g_free(mount->host);
        mount->host = realpath(path, NULL);
        if (!mount->host || !files_is_within(mount->host, root))
            g_ptr_array_remove_index(job->mounts, i);
    }
    g_free(job->image.host);
    job->image.host = g_strdup(root);
    job->image.hash = (Hash){0};
    job->engine = ENGINE_QEMU_USER;
    g_clear_pointer(&job->emulator, g_free);
    g_strfreev(job->pass_env);
    job->pass_env = g_new0(char *, 1);
    job_seal(job);
}

static RunSpec *read_spec(const json_t *json, const PortableRun *portable, const char *folder,
                          GError **error)
{
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *root = g_build_filename(real ?: folder, "root", NULL);
    g_autoptr(Job) job = job_from_json(json_object_get(json, "job"), error);
    size_t size = 0;

    if (!job)
        return NULL;
    if (!portable->plan || !portable->signature || g_file_test(root, G_FILE_TEST_IS_SYMLINK)) {
        error_format(error, ERROR_DAMAGED, "it is not as `farm export` wrote it");
        return NULL;
    }
    move_into(job, root);
    RunSpec *spec = run_spec_new(job, PURPOSE_REPRO, portable->seed, portable->timeout);
    guchar *plan = g_base64_decode(portable->plan, &size);
    spec->stalls = g_bytes_new_take(plan, size);
    return spec;
}

FailedExactRun *portable_replay_run(const char *folder, GPtrArray **writes, const char *scratch,
                                    Cancel *cancel, GError **error)
{
    g_autofree char *path = g_build_filename(folder, RUN_FILE, NULL);
    size_t size = 0;
    g_autofree char *text = files_read(path, 64 * MIB, &size, error);
    if (!text)
        return NULL;

    g_autoptr(json_t) json = json_parse(text, size, error);
    g_autoptr(PortableRun) portable =
        json ? struct_from_json(&portable_run_type, json, error) : NULL;
    g_autoptr(RunSpec) spec = portable ? read_spec(json, portable, folder, error) : NULL;
    if (!spec) {
        g_prefix_error(error, "cannot read %s: ", path);
        return NULL;
    }
    if (!runner_probe(spec->job, &(EngineFeatures){0}, cancel, error))
        return NULL;

    *writes = g_steal_pointer(&portable->last_writes);
    FailedExactRun *run =
        failed_run_make(spec, portable->signature, portable->hash, scratch, cancel);
    if (!run && g_strcmp0(portable->version, FARM_VERSION) != 0)
        error_format(error, ERROR_FAILED, "the run did not fail in the same way; it needs farm %s",
                     portable->version ?: "?");
    else if (!run)
        error_format(error, ERROR_FAILED,
                     "the run did not fail in the same way from the exported files alone");
    return run;
}
