#include "workers/libvirt/copy_out.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "workers/libvirt/protocol.h"

enum {
    MOST_OF_A_KIND = 16,
    /* After a failure, the rest may be programs and libraries that its core refers to. */
    MOST_OTHERS = 64,
    LARGEST_OTHER = 16 << 20,
};

typedef struct {
    AgentLink *link;
    const char *folder;
    Cancel *cancel;
} CopyOut;

static bool receive_file(const CopyOut *out, Fd file, GError **error)
{
    for (AgentMessage message; agent_link_receive(out->link, &message, out->cancel, error);) {
        const FileExtent *extent = message.data;
        if ((VmMessage)message.type != VM_EXTENT || message.size < sizeof *extent)
            return error_fail(error, "the machine sent message %d out of turn", message.type);
        size_t size = message.size - sizeof *extent;
        struct timespec time = {extent->modified / SECOND, extent->modified % SECOND * 1000};
        if (size == 0 && ftruncate(file, extent->offset) == 0 &&
            futimens(file, (struct timespec[]){time, time}) == 0)
            return true;
        if (size == 0 || pwrite(file, extent + 1, size, extent->offset) != (ssize_t)size)
            return error_errno(error, "cannot write in %s", out->folder);
    }
    return false;
}

/* Skips a file that has been copied already, or whose name is too long for this host. */
static bool fetch_one(const CopyOut *out, const char *path, int64_t largest, GError **error)
{
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    g_autofree char *copy = g_build_filename(out->folder, plain, NULL);
    g_autofree char *parent = g_path_get_dirname(copy);
    g_mkdir_with_parents(parent, 0700);
    g_auto(Fd) file = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno == EEXIST || errno == ENAMETOOLONG ||
               error_errno(error, "cannot write %s", copy);
    return agent_link_send(out->link, (MessageType)VM_FETCH, &largest, sizeof largest,
                           (const char *const[]){path, NULL}, error) &&
           receive_file(out, file, error);
}

static bool fetch_some(const CopyOut *out, const GPtrArray *paths, guint most, int64_t largest,
                       GError **error)
{
    for (guint i = 0; i < MIN(paths->len, most); i++)
        if (!fetch_one(out, paths->pdata[i], largest, error))
            return false;
    return true;
}

static bool fetch_kind(const CopyOut *out, const Execution *execution, const char *glob,
                       GError **error)
{
    g_autoptr(GPtrArray) paths = execution_find_anywhere(execution, glob);
    return fetch_some(out, paths, MOST_OF_A_KIND, G_MAXINT64, error);
}

static bool fetch_wanted(const CopyOut *out, const Job *job, bool exited_well,
                         const Execution *execution, GError **error)
{
    /* Every core is needed to tell death tests from a bug. A script may have hidden a sanitizer's
     * report in any file. */
    g_autoptr(GPtrArray) cores = execution_find_anywhere(execution, "core.[0-9]*");
    if (!fetch_kind(out, execution, "/.farm-*/*", error) ||
        !fetch_some(out, cores, G_MAXUINT, G_MAXINT64, error))
        return false;
    exited_well &= cores->len == 0 && execution->process_log->len == 0;
    for (char **glob = job->crash_files; glob && *glob; glob++)
        if (!fetch_kind(out, execution, *glob, error))
            return false;
    g_autoptr(GPtrArray) results =
        job->rules.results ? execution_find(execution, outcome_rules_results(&job->rules))
                           : g_ptr_array_new();
    return fetch_some(out, results, G_MAXUINT, G_MAXINT64, error) &&
           (exited_well ||
            (fetch_kind(out, execution, "perf-*.map", error) &&
             fetch_some(out, execution->written, MOST_OTHERS, LARGEST_OTHER, error)));
}

bool copy_out_files(AgentLink *link, const Job *job, bool exited_well, Execution *execution,
                    const char *folder, Cancel *cancel, GError **error)
{
    if (!files_remove(folder, error) || !files_make_folder(folder, error) ||
        !fetch_wanted(&(CopyOut){link, folder, cancel}, job, exited_well, execution, error))
        return false;
    execution->root = open(folder, O_PATH | O_CLOEXEC);
    return execution->root >= 0 || error_errno(error, "cannot open %s", folder);
}
