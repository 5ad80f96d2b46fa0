#include "workers/libvirt/fetch.h"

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
} Fetcher;

static bool receive_file(const Fetcher *fetcher, Fd file, GError **error)
{
    for (AgentMessage message;
         agent_link_receive(fetcher->link, &message, fetcher->cancel, error);) {
        const Extent *extent = message.data;
        if ((MachineMessage)message.type != MACHINE_EXTENT || message.size < sizeof *extent)
            return error_fail(error, "the machine sent message %d out of turn", message.type);
        size_t size = message.size - sizeof *extent;
        struct timespec time = {extent->modified / SECOND, extent->modified % SECOND * 1000};
        if (size == 0 && ftruncate(file, extent->offset) == 0 &&
            futimens(file, (struct timespec[]){time, time}) == 0)
            return true;
        if (size == 0 || pwrite(file, extent + 1, size, extent->offset) != (ssize_t)size)
            return error_errno(error, "cannot write in %s", fetcher->folder);
    }
    return false;
}

/* One that is there already, or whose name this host cannot hold, is passed over. */
static bool fetch_one(const Fetcher *fetcher, const char *path, int64_t largest, GError **error)
{
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    g_autofree char *copy = g_build_filename(fetcher->folder, plain, NULL);
    g_autofree char *parent = g_path_get_dirname(copy);
    g_mkdir_with_parents(parent, 0700);
    g_auto(Fd) file = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return errno == EEXIST || errno == ENAMETOOLONG ||
               error_errno(error, "cannot write %s", copy);
    return agent_link_send(fetcher->link, (MessageType)MACHINE_FETCH, &largest, sizeof largest,
                           (const char *const[]){path, NULL}, error) &&
           receive_file(fetcher, file, error);
}

static bool fetch_some(const Fetcher *fetcher, const GPtrArray *paths, guint most, int64_t largest,
                       GError **error)
{
    for (guint i = 0; i < MIN(paths->len, most); i++)
        if (!fetch_one(fetcher, paths->pdata[i], largest, error))
            return false;
    return true;
}

static bool fetch_kind(const Fetcher *fetcher, const Execution *execution, const char *glob,
                       GError **error)
{
    g_autoptr(GPtrArray) paths = execution_find_anywhere(execution, glob);
    return fetch_some(fetcher, paths, MOST_OF_A_KIND, G_MAXINT64, error);
}

static bool fetch_wanted(const Fetcher *fetcher, const Job *job, bool exited_well,
                         const Execution *execution, GError **error)
{
    if (!fetch_kind(fetcher, execution, "/.farm-*/*", error) ||
        !fetch_kind(fetcher, execution, "core.[0-9]*", error))
        return false;
    for (char **glob = job->crash_files; glob && *glob; glob++)
        if (!fetch_kind(fetcher, execution, *glob, error))
            return false;
    g_autoptr(GPtrArray) results =
        job->rules.results ? execution_find(execution, job->rules.results) : g_ptr_array_new();
    return fetch_some(fetcher, results, G_MAXUINT, G_MAXINT64, error) &&
           (exited_well ||
            (fetch_kind(fetcher, execution, "perf-*.map", error) &&
             fetch_some(fetcher, execution->written, MOST_OTHERS, LARGEST_OTHER, error)));
}

bool fetch_files(AgentLink *link, const Job *job, bool exited_well, Execution *execution,
                 const char *folder, Cancel *cancel, GError **error)
{
    if (!files_remove(folder, error) || !files_make_folder(folder, error) ||
        !fetch_wanted(&(Fetcher){link, folder, cancel}, job, exited_well, execution, error))
        return false;
    execution->root = open(folder, O_PATH | O_CLOEXEC);
    return execution->root >= 0 || error_errno(error, "cannot open %s", folder);
}
