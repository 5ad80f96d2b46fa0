#include "workers/libvirt/domain_guard.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/process.h"

#define FOLDERS "/tmp/farm-machine-"
#define KEEPER "workers/libvirt/keeper/farm-keeper"
#define KEEPER_TIMEOUT (2 * MINUTE)

struct DomainGuard {
    char *folder;
    Fd lock;
    GPid keeper; /* 0 until it starts. */
    Fd lifeline;
};

static bool write_part(const DomainGuard *guard, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(guard->folder, name, NULL);
    return files_write(path, text, strlen(text), error);
}

/* Configures the embedded driver to run QEMU as this user, without a logging daemon. Probing each
 * QEMU's capabilities takes it seconds, so those are cached between runs. */
static bool prepare_embedded(const DomainGuard *guard, GError **error)
{
    g_autofree char *settings = g_strdup_printf(
        "stdio_handler = \"file\"\nsecurity_driver = \"none\"\nuser = \"+%u\"\ngroup = \"+%u\"\n"
        "dynamic_ownership = 0\nremember_owner = 0\nnamespaces = []\ncgroup_controllers = []\n",
        geteuid(), getegid());
    g_autofree char *kept = paths_cache("libvirt");
    g_autofree char *cache = g_build_filename(guard->folder, "cache/qemu", NULL);
    g_autofree char *link = g_build_filename(cache, "capabilities", NULL);
    return write_part(guard, "etc/qemu.conf", settings, error) && files_make_folder(kept, error) &&
           files_make_folder(cache, error) &&
           (symlink(kept, link) == 0 || error_errno(error, "cannot make %s", link));
}

static Fd lock_folder(const char *folder)
{
    struct stat status;
    Fd fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 &&
        (fstat(fd, &status) < 0 || status.st_uid != geteuid() || flock(fd, LOCK_EX | LOCK_NB) < 0))
        files_close(&fd);
    return fd;
}

DomainGuard *domain_guard_new(const char *uri, GError **error)
{
    DomainGuard *guard = g_new(DomainGuard, 1);
    *guard = (DomainGuard){g_strdup(FOLDERS "XXXXXX"), .lock = -1, .lifeline = -1};
    if (g_mkdtemp(guard->folder))
        guard->lock = lock_folder(guard->folder);

    g_autofree char *embedded = g_strconcat("qemu:///embed?root=", guard->folder, NULL);
    if ((guard->lock >= 0 || error_errno(error, "cannot make a folder in /tmp")) &&
        (uri || prepare_embedded(guard, error)) &&
        write_part(guard, "uri", uri ? uri : embedded, error))
        return guard;
    domain_guard_end(guard);
    return NULL;
}

const char *domain_guard_folder(const DomainGuard *guard)
{
    return guard->folder;
}

static bool await_start(Fd answers, Cancel *cancel, GError **error)
{
    char answer[2048] = "";
    struct pollfd waits[] = {{answers, POLLIN, 0}, {cancel_fd(cancel), POLLIN, 0}};
    TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), KEEPER_TIMEOUT / MILLISECOND));
    if (cancel_is_set(cancel))
        return error_cancelled(error);
    if (!waits[0].revents || read(answers, answer, sizeof answer - 1) <= 0)
        return error_fail(error, "libvirt gave no answer");
    return g_str_equal(answer, "started") || error_fail(error, "libvirt: %s", g_strstrip(answer));
}

bool domain_guard_start(DomainGuard *guard, const char *xml, Cancel *cancel, GError **error)
{
    g_autofree char *keeper = paths_helper(KEEPER);
    g_auto(Fd) answers = -1;
    return write_part(guard, "domain.xml", xml, error) &&
           g_spawn_async_with_pipes_and_fds("/", STRINGS(keeper, "start", guard->folder), NULL,
                                            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
                                            NULL, NULL, -1, -1, -1, &guard->lock, &(int){3}, 1,
                                            &guard->keeper, &guard->lifeline, &answers, NULL,
                                            error) &&
           await_start(answers, cancel, error);
}

static void clear(const char *folder, Cancel *cancel)
{
    g_autofree char *keeper = paths_helper(KEEPER);
    process_check(&(ProcessSpec){STRINGS(keeper, "clear", folder), .timeout = KEEPER_TIMEOUT},
                  cancel, NULL);
}

void domain_guard_end(DomainGuard *guard)
{
    int status = 0;
    files_close(&guard->lifeline);
    if (guard->keeper)
        TEMP_FAILURE_RETRY(waitpid(guard->keeper, &status, 0));
    else if (guard->lock >= 0)
        files_remove(guard->folder, NULL);
    if (status)
        clear(guard->folder, NULL);
    files_close(&guard->lock);
    g_free(guard->folder);
    g_free(guard);
}

/* The URI is written after the lock is taken, so a folder that is just being made is not seen. */
void domain_guard_end_abandoned(Cancel *cancel)
{
    glob_t found = {0};
    glob(FOLDERS "*/uri", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *folder = g_path_get_dirname(found.gl_pathv[i]);
        g_auto(Fd) lock = lock_folder(folder);
        if (lock >= 0)
            clear(folder, cancel);
    }
    globfree(&found);
}
