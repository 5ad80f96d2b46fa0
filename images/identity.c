#include "images/identity.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/process.h"

bool identity_of_file(const char *path, const char *purpose, Hash *identity, GError **error)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return error_errno(error, "cannot read %s", path);
    if (!S_ISREG(file.st_mode))
        return error_usage(error, "%s is not a file", path);
    g_autofree char *facts = g_strdup_printf("%lu %ld %ld.%ld", file.st_ino, file.st_size,
                                             file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    *identity = hash_strings(STRINGS(purpose, path, facts));
    return true;
}
