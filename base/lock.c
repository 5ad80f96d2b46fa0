#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

/* Sets errno on failure. If the last holder removed the file after we opened it, our lock on it
 * would exclude nobody, so we try again. */
Fd lock_try(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    for (;;) {
        g_mkdir_with_parents(folder, 0755);
        Fd fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
        struct stat status;
        bool taken = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0;
        if (taken && status.st_nlink > 0)
            return fd;
        files_close(&fd);
        if (!taken)
            return -1;
    }
}

Fd lock_take(const char *path, Cancel *cancel, GError **error)
{
    Fd fd = -1;
    while ((fd = lock_try(path)) < 0 && errno == EWOULDBLOCK) {
        if (!cancel_sleep(cancel, 20 * MILLISECOND)) {
            error_cancelled(error);
            return -1;
        }
    }
    if (fd < 0)
        error_errno(error, "cannot lock %s", path);
    return fd;
}

bool lock_make_once(const char *folder, FillFunc fill, void *data, Cancel *cancel, GError **error)
{
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;

    g_autofree char *lock_path = g_strconcat(folder, ".lock", NULL);
    g_autofree char *partial = g_strconcat(folder, ".partial", NULL);
    g_auto(Fd) lock = lock_take(lock_path, cancel, error);
    if (lock < 0)
        return false;
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;

    bool made = files_remove(partial, error) && files_make_folder(partial, error) &&
                fill(partial, data, error);
    if (made && (syncfs(lock) < 0 || rename(partial, folder) < 0))
        made = error_errno(error, "cannot finish %s", folder);
    if (made)
        unlink(lock_path); /* Later callers will find the folder. */
    else
        files_remove(partial, NULL);
    return made;
}
