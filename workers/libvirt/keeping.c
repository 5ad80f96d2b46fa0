#include "workers/libvirt/keeping.h"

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

struct Keeping {
    char *folder;
    Fd lock;
    GPid keeper; /* 0 until it starts. */
    Fd lifeline;
};

static bool write_part(const Keeping *keeping, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(keeping->folder, name, NULL);
    return files_write(path, text, strlen(text), error);
}

/* The driver runs QEMU as we are, with no daemon to log for it. What it learns of each QEMU takes
 * seconds, and so is kept. */
static bool prepare_embedded(const Keeping *keeping, GError **error)
{
    g_autofree char *settings = g_strdup_printf(
        "stdio_handler = \"file\"\nsecurity_driver = \"none\"\nuser = \"+%u\"\ngroup = \"+%u\"\n"
        "dynamic_ownership = 0\nremember_owner = 0\nnamespaces = []\ncgroup_controllers = []\n",
        geteuid(), getegid());
    g_autofree char *kept = paths_cache("libvirt");
    g_autofree char *cache = g_build_filename(keeping->folder, "cache/qemu", NULL);
    g_autofree char *link = g_build_filename(cache, "capabilities", NULL);
    return write_part(keeping, "etc/qemu.conf", settings, error) &&
           files_make_folder(kept, error) && files_make_folder(cache, error) &&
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

Keeping *keeping_new(const char *uri, GError **error)
{
    Keeping *keeping = g_new(Keeping, 1);
    *keeping = (Keeping){g_strdup(FOLDERS "XXXXXX"), .lock = -1, .lifeline = -1};
    if (g_mkdtemp(keeping->folder))
        keeping->lock = lock_folder(keeping->folder);

    g_autofree char *embedded = g_strconcat("qemu:///embed?root=", keeping->folder, NULL);
    if ((keeping->lock >= 0 || error_errno(error, "cannot make a folder in /tmp")) &&
        (uri || prepare_embedded(keeping, error)) &&
        write_part(keeping, "uri", uri ? uri : embedded, error))
        return keeping;
    keeping_end(keeping);
    return NULL;
}

const char *keeping_folder(const Keeping *keeping)
{
    return keeping->folder;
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

bool keeping_start(Keeping *keeping, const char *xml, Cancel *cancel, GError **error)
{
    g_autofree char *keeper = paths_helper(KEEPER);
    g_auto(Fd) answers = -1;
    return write_part(keeping, "domain.xml", xml, error) &&
           g_spawn_async_with_pipes_and_fds("/", STRINGS(keeper, "start", keeping->folder), NULL,
                                            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
                                            NULL, NULL, -1, -1, -1, &keeping->lock, &(int){3}, 1,
                                            &keeping->keeper, &keeping->lifeline, &answers, NULL,
                                            error) &&
           await_start(answers, cancel, error);
}

static void clear(const char *folder, Cancel *cancel)
{
    g_autofree char *keeper = paths_helper(KEEPER);
    process_check(&(ProcessSpec){STRINGS(keeper, "clear", folder), .timeout = KEEPER_TIMEOUT},
                  cancel, NULL);
}

void keeping_end(Keeping *keeping)
{
    int status = 0;
    files_close(&keeping->lifeline);
    if (keeping->keeper)
        TEMP_FAILURE_RETRY(waitpid(keeping->keeper, &status, 0));
    else if (keeping->lock >= 0)
        files_remove(keeping->folder, NULL);
    if (status)
        clear(keeping->folder, NULL);
    files_close(&keeping->lock);
    g_free(keeping->folder);
    g_free(keeping);
}

/* The URI is written after the lock is taken, so a folder that is just being made is not seen. */
void keeping_clear_up(Cancel *cancel)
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
