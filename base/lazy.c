#include "base/lazy.h"

#include <dlfcn.h>

#include "base/error.h"

bool lazy_load(const char *library, const char *const *names, void **table, GError **error)
{
    static GMutex lock;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    size_t count = g_strv_length((char **)names);
    if (table[count - 1])
        return true;

    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++)
        if (!handle || !(table[i] = dlsym(handle, names[i])))
            return error_fail(error, "%s; install the package that has %s", dlerror(), library);
    return true;
}
