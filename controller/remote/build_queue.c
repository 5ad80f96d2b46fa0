#include "controller/remote/build_queue.h"

#include <inttypes.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/log.h"

enum {
    KEPT_LOG_END = 4096
};

typedef struct {
    const RemoteBuild *build;
    const GArray *hashes; /* Hash: one for each of its inputs. */
    LeaseId lease;        /* 0 while it waits for a worker. */
    char *tarball;        /* Set once it is delivered. */
    ProcessResult *result;
} PendingBuild;

struct BuildQueue {
    RemoteBuildRunner runner;
    Packer *packer;
    char *scratch;
    GMutex lock;
    GList *pending;
};

/* Adds the Hash of each input to HELD. The packer keeps their tarballs until they are released,
 * since it may be hours before a worker takes the build. */
static bool pack_inputs(BuildQueue *build_queue, const RemoteBuild *remote_build, GArray *held,
                        GError **error)
{
    for (const char *const *input = remote_build->inputs; *input; input++) {
        Hash hash;
        if (!packer_hold(build_queue->packer, *input, &hash, error))
            return false;
        g_array_append_val(held, hash);
    }
    return true;
}

static WireBuild *describe(const PendingBuild *pending)
{
    const RemoteBuild *build = pending->build;
    WireBuild *described = g_new(WireBuild, 1);
    *described = (WireBuild){.lease = pending->lease,
                             .argv = g_strdupv((GStrv)build->process->argv),
                             .env = g_strdupv((GStrv)build->process->env),
                             .folder = g_strdup(build->process->folder),
                             .timeout = build->process->timeout,
                             .inputs = struct_list_new(&wire_build_input_type),
                             .out = g_strdup(build->out),
                             .cache = g_strdup(build->cache)};
    for (guint i = 0; i < pending->hashes->len; i++) {
        WireBuildInput *input = struct_list_add(&wire_build_input_type, described->inputs);
        *input =
            (WireBuildInput){g_strdup(build->inputs[i]), g_array_index(pending->hashes, Hash, i)};
    }
    return described;
}

static bool unpack_output(const RemoteBuild *remote_build, const PendingBuild *pending,
                          GError **error)
{
    g_autofree char *folder = g_strconcat(pending->tarball, ".unpacked", NULL);
    g_autofree char *out = g_build_filename(folder, "out", NULL);
    g_autofree char *log = g_build_filename(folder, "log", NULL);
    g_autoptr(GMappedFile) text = NULL;

    bool done =
        files_make_folder(folder, error) && archive_unpack(pending->tarball, folder, error) &&
        (!g_file_test(out, G_FILE_TEST_IS_SYMLINK) && !g_file_test(log, G_FILE_TEST_IS_SYMLINK)
             ? files_link(out, remote_build->out, error) &&
                   files_copy(log, remote_build->process->log, error)
             : error_fail(error, "the build replaced its output folder with a link")) &&
        (text = g_mapped_file_new(log, FALSE, error));
    size_t size = text ? g_mapped_file_get_length(text) : 0;
    if (size)
        g_string_append_len(pending->result->errors,
                            g_mapped_file_get_contents(text) + size - MIN(size, KEPT_LOG_END),
                            (gssize)MIN(size, KEPT_LOG_END));
    files_remove(folder, NULL);
    files_remove(pending->tarball, NULL);
    return done;
}

/* False if it is cancelled first. */
static bool await_delivery(BuildQueue *build_queue, PendingBuild *pending, Cancel *cancel)
{
    Micros started = clock_now();
    g_mutex_lock(&build_queue->lock);
    build_queue->pending = g_list_append(build_queue->pending, pending);
    for (bool said = false; !pending->tarball && !cancel_is_set(cancel);) {
        bool say = !said && !pending->lease && clock_now() - started > 10 * SECOND;
        g_mutex_unlock(&build_queue->lock);
        if (say)
            log_notice("A build is waiting for a `farm worker --builds`");
        said |= say;
        cancel_sleep(cancel, 50 * MILLISECOND);
        g_mutex_lock(&build_queue->lock);
    }
    build_queue->pending = g_list_remove(build_queue->pending, pending);
    g_mutex_unlock(&build_queue->lock);
    return pending->tarball != NULL;
}

static bool run(void *data, const RemoteBuild *remote_build, Cancel *cancel, ProcessResult *result,
                GError **error)
{
    BuildQueue *build_queue = data;
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(Hash));
    PendingBuild pending = {.build = remote_build, .hashes = held, .result = result};

    *result = (ProcessResult){.output = g_string_new(NULL), .errors = g_string_new(NULL)};
    bool done = pack_inputs(build_queue, remote_build, held, error) &&
                (await_delivery(build_queue, &pending, cancel) || error_cancelled(error)) &&
                unpack_output(remote_build, &pending, error);
    for (guint i = 0; i < held->len; i++)
        packer_release(build_queue->packer, &g_array_index(held, Hash, i));
    g_free(pending.tarball);
    return done;
}

BuildQueue *build_queue_new(Packer *packer, const char *scratch)
{
    BuildQueue *build_queue = g_new(BuildQueue, 1);
    *build_queue = (BuildQueue){{run, build_queue}, packer, .scratch = g_strdup(scratch)};
    g_mutex_init(&build_queue->lock);
    return build_queue;
}

void build_queue_free(BuildQueue *build_queue)
{
    g_mutex_clear(&build_queue->lock);
    g_free(build_queue->scratch);
    g_free(build_queue);
}

const RemoteBuildRunner *build_queue_runner(BuildQueue *build_queue)
{
    return &build_queue->runner;
}

static PendingBuild *find(const BuildQueue *build_queue, LeaseId lease)
{
    for (const GList *link = build_queue->pending; link; link = link->next) {
        PendingBuild *pending = link->data;
        if (pending->lease == lease && !pending->tarball)
            return pending;
    }
    return NULL;
}

WireBuild *build_queue_take(BuildQueue *build_queue, LeaseId lease)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&build_queue->lock);
    PendingBuild *pending = find(build_queue, 0);
    if (!pending)
        return NULL;
    pending->lease = lease;
    return describe(pending);
}

bool build_queue_is_wanted(BuildQueue *build_queue, LeaseId lease)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&build_queue->lock);
    return find(build_queue, lease) != NULL;
}

void build_queue_release(BuildQueue *build_queue, LeaseId lease)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&build_queue->lock);
    PendingBuild *pending = find(build_queue, lease);
    if (pending)
        pending->lease = 0;
}

bool build_queue_deliver(BuildQueue *build_queue, const WireBuildResult *result, GBytes *tarball,
                         GError **error)
{
    LeaseId lease = result->lease;
    g_autofree char *path =
        g_strdup_printf("%s/built-%" PRIu64 "-%u", build_queue->scratch, lease, g_random_int());
    if (!files_write(path, g_bytes_get_data(tarball, NULL), g_bytes_get_size(tarball), error))
        return false;

    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&build_queue->lock);
    PendingBuild *pending = lease ? find(build_queue, lease) : NULL;
    if (!pending)
        return files_remove(path, error); /* Sent twice, or too late. */
    pending->result->status = result->status;
    pending->result->timed_out = result->timed_out;
    pending->tarball = g_steal_pointer(&path);
    return true;
}
