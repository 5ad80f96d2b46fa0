#include "workers/engine/execution.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/list.h"
#include "base/text.h"
#include "triage/core/core.h"

Execution *execution_new(void)
{
    Execution *execution = g_new0(Execution, 1);
    execution->output = -1;
    execution->root = -1;
    execution->written = list_new(g_free);
    execution->process_log = g_byte_array_new();
    execution->running = g_array_new(FALSE, FALSE, sizeof(int));
    return execution;
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    g_free(execution->reason);
    g_free(execution->infra_reason);
    run_result_clear(&execution->result);
    files_close(&execution->output);
    files_close(&execution->root);
    g_free(execution->folder);
    g_ptr_array_unref(execution->written);
    g_free(execution->view);
    g_byte_array_unref(execution->process_log);
    g_array_unref(execution->running);
    g_free(execution);
}

void execution_end(Execution *execution, FinishKind finish, char *reason)
{
    g_free(execution->reason);
    execution->finish = finish;
    execution->reason = reason;
}

void execution_set_infra_error(Execution *execution, char *reason)
{
    if (!reason)
        return;
    execution_end(execution, FINISH_UNTESTED, g_strdup(reason));
    g_free(execution->infra_reason);
    execution->infra_reason = reason;
}

Fd execution_open(const Execution *execution, const char *path)
{
    struct open_how how = {.flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    Fd fd = -1;
    do /* EAGAIN: a mount or rename, anywhere on the host, came between two steps. */
        fd = (Fd)syscall(SYS_openat2, execution->root, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);

    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)))
        files_close(&fd);
    return fd;
}

/* Under QEMU, a core by any other name is the emulator's own. */
Fd execution_open_core(const Execution *execution, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    if (execution->emulated &&
        !(g_str_has_prefix(name, "qemu_") && g_str_has_suffix(name, ".core")))
        return -1;
    char head[CORE_HEAD_SIZE];
    Arch arch;
    Fd fd = execution_open(execution, path);
    if (fd >= 0 && (pread(fd, head, sizeof head, 0) != sizeof head ||
                    !core_recognise(head, sizeof head, &arch)))
        files_close(&fd);
    return fd;
}

/* GLOB from the root, as fnmatch() needs it. */
static char *whole_pattern(const Execution *execution, const char *glob)
{
    g_autoptr(GString) start = g_string_new(*glob == '/' ? execution->view : execution->folder);
    const char *const special[][2] = {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}};
    for (size_t i = 0; i < G_N_ELEMENTS(special); i++)
        g_string_replace(start, special[i][0], special[i][1], 0);
    g_string_append_printf(start, "%s%s", *glob == '/' ? "" : "/", glob);
    return g_canonicalize_filename(start->str + strspn(start->str, "/"), "/");
}

static bool matches(const char *pattern, const char *path)
{
    const char *any = strstr(pattern, "/**/");
    if (!any)
        return g_str_equal(pattern, path) ||
               fnmatch(pattern, path, strstr(pattern, "**") ? 0 : FNM_PATHNAME) == 0;

    g_autofree char *before = g_strndup(pattern, (gsize)(any - pattern));
    if (fnmatch(before, path, FNM_PATHNAME | FNM_LEADING_DIR) != 0)
        return false;
    const char *rest = path;
    for (const char *at = before; rest && (at = strchr(at, '/')); at++)
        rest = strchr(rest + 1, '/');
    for (; rest; rest = strchr(rest + 1, '/'))
        if (matches(any + strlen("/**"), rest))
            return true;
    return false;
}

GPtrArray *execution_find(const Execution *execution, const char *glob)
{
    g_autofree char *pattern = whole_pattern(execution, glob);
    GPtrArray *found = g_ptr_array_new();
    each_in (char, path, execution->written) {
        if (matches(pattern, path))
            g_ptr_array_add(found, path);
    }
    g_ptr_array_sort(found, text_compare);
    return found;
}

GPtrArray *execution_find_anywhere(const Execution *execution, const char *glob)
{
    g_autofree char *whole = g_strconcat(strchr(glob, '/') ? "" : "/**/", glob, NULL);
    return execution_find(execution, whole);
}
