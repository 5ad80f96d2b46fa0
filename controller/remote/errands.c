#include "controller/remote/errands.h"

#include <inttypes.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/log.h"

enum {
    KEPT_LOG_END = 4096
};

typedef struct {
    json_t *description;
    LeaseId lease; /* 0 while it waits for a worker. */
    char *tarball; /* Set once it is delivered. */
    ProcessResult *result;
} Pending;

struct Errands {
    ErrandRunner runner;
    Shipping *shipping;
    char *scratch;
    GMutex lock;
    GList *pending;
};

/* Adds the Hash of each input to HELD, since a worker may be hours in coming. */
static json_t *describe(Errands *errands, const Errand *errand, GArray *held, GError **error)
{
    g_autoptr(json_t) inputs = json_object();
    for (const char *const *input = errand->inputs; *input; input++) {
        Hash hash;
        if (!shipping_hold(errands->shipping, *input, &hash, error))
            return NULL;
        g_array_append_val(held, hash);
        json_object_set_new(inputs, *input, json_string(hash.hex));
    }
    const ProcessSpec *process = errand->process;
    return json_pack("{so so so sI sO so so}", "argv", json_texts(process->argv), "env",
                     json_texts(process->env), "folder", json_text(process->folder), "timeout",
                     process->timeout, "inputs", inputs, "out", json_text(errand->out), "cache",
                     json_text(errand->cache));
}

static bool take_in(const Errand *errand, const Pending *pending, GError **error)
{
    g_autofree char *folder = g_strconcat(pending->tarball, ".unpacked", NULL);
    g_autofree char *out = g_build_filename(folder, "out", NULL);
    g_autofree char *log = g_build_filename(folder, "log", NULL);
    g_autoptr(GMappedFile) text = NULL;

    bool done =
        files_make_folder(folder, error) && archive_unpack(pending->tarball, folder, error) &&
        (!g_file_test(out, G_FILE_TEST_IS_SYMLINK) && !g_file_test(log, G_FILE_TEST_IS_SYMLINK)
             ? files_link(out, errand->out, error) && files_copy(log, errand->process->log, error)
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
static bool await_delivery(Errands *errands, Pending *pending, Cancel *cancel)
{
    Micros started = clock_now();
    g_mutex_lock(&errands->lock);
    errands->pending = g_list_append(errands->pending, pending);
    for (bool said = false; !pending->tarball && !cancel_is_set(cancel);) {
        bool say = !said && !pending->lease && clock_now() - started > 10 * SECOND;
        g_mutex_unlock(&errands->lock);
        if (say)
            log_notice("A build is waiting for a `farm worker --builds`");
        said |= say;
        cancel_sleep(cancel, 50 * MILLISECOND);
        g_mutex_lock(&errands->lock);
    }
    errands->pending = g_list_remove(errands->pending, pending);
    g_mutex_unlock(&errands->lock);
    return pending->tarball != NULL;
}

static bool run(void *data, const Errand *errand, Cancel *cancel, ProcessResult *result,
                GError **error)
{
    Errands *errands = data;
    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(Hash));
    g_autoptr(json_t) description = describe(errands, errand, held, error);
    Pending pending = {.description = description, .result = result};

    *result = (ProcessResult){.output = g_string_new(NULL), .errors = g_string_new(NULL)};
    bool done = description &&
                (await_delivery(errands, &pending, cancel) || error_cancelled(error)) &&
                take_in(errand, &pending, error);
    for (guint i = 0; i < held->len; i++)
        shipping_release(errands->shipping, &g_array_index(held, Hash, i));
    g_free(pending.tarball);
    return done;
}

Errands *errands_new(Shipping *shipping, const char *scratch)
{
    Errands *errands = g_new(Errands, 1);
    *errands = (Errands){{run, errands}, shipping, .scratch = g_strdup(scratch)};
    g_mutex_init(&errands->lock);
    return errands;
}

void errands_free(Errands *errands)
{
    g_mutex_clear(&errands->lock);
    g_free(errands->scratch);
    g_free(errands);
}

const ErrandRunner *errands_runner(Errands *errands)
{
    return &errands->runner;
}

static Pending *find(const Errands *errands, LeaseId lease)
{
    for (const GList *link = errands->pending; link; link = link->next) {
        Pending *pending = link->data;
        if (pending->lease == lease && !pending->tarball)
            return pending;
    }
    return NULL;
}

json_t *errands_take(Errands *errands, LeaseId lease)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&errands->lock);
    Pending *pending = find(errands, 0);
    if (!pending)
        return NULL;
    pending->lease = lease;
    json_t *description = json_deep_copy(pending->description);
    json_object_set_new(description, "lease", json_integer((json_int_t)lease));
    return description;
}

bool errands_is_wanted(Errands *errands, LeaseId lease)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&errands->lock);
    return find(errands, lease) != NULL;
}

void errands_release(Errands *errands, LeaseId lease)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&errands->lock);
    Pending *pending = find(errands, lease);
    if (pending)
        pending->lease = 0;
}

bool errands_deliver(Errands *errands, LeaseId lease, int status, bool timed_out, GBytes *tarball,
                     GError **error)
{
    g_autofree char *path =
        g_strdup_printf("%s/built-%" PRIu64 "-%u", errands->scratch, lease, g_random_int());
    if (!files_write(path, g_bytes_get_data(tarball, NULL), g_bytes_get_size(tarball), error))
        return false;

    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&errands->lock);
    Pending *pending = lease ? find(errands, lease) : NULL;
    if (!pending)
        return files_remove(path, error); /* Sent twice, or too late. */
    pending->result->status = status;
    pending->result->timed_out = timed_out;
    pending->tarball = g_steal_pointer(&path);
    return true;
}
