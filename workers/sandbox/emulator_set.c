#include "workers/sandbox/emulator_set.h"

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"

static void emulator_set_free(EmulatorSet *set)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        g_clear_pointer(&set->emulators[arch], emulator_free);
    g_free(set->loader);
    g_ptr_array_unref(set->libraries);
    g_free(set);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EmulatorSet, emulator_set_free)

/* ldd prints "NAME => PATH (ADDRESS)" for a library, and "PATH (ADDRESS)" for the loader. */
static bool find_libraries(EmulatorSet *set, const char *program, Cancel *cancel, GError **error)
{
    g_auto(ProcessResult) result = {0};
    /* The C library loads this one by itself, when a thread exits. */
    ProcessSpec spec = {.argv = STRINGS("ldd", program),
                        .env = STRINGS("LD_PRELOAD=libgcc_s.so.1")};
    if (!process_run(&spec, cancel, &result, error))
        return false;

    g_auto(GStrv) lines = g_strsplit(result.output->str, "\n", 0);
    for (char **line = lines; *line; line++) {
        const char *path = strchr(*line, '/');
        const char *end = path ? g_strrstr(path, " (0x") : NULL;
        g_autofree char *file = end ? g_strndup(path, (gsize)(end - path)) : NULL;
        if (!file || g_ptr_array_find_with_equal_func(set->libraries, file, g_str_equal, NULL))
            continue;
        if (strstr(*line, " => "))
            g_ptr_array_add(set->libraries, g_steal_pointer(&file));
        else if (!set->loader)
            set->loader = g_steal_pointer(&file);
    }
    return true;
}

static EmulatorSet *emulator_set_new(const Job *job, Cancel *cancel, GError **error)
{
    g_autoptr(EmulatorSet) set = g_new0(EmulatorSet, 1);
    set->libraries = list_new(g_free);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        if (job->emulator && arch != job->arch)
            continue;
        Emulator *emulator = emulator_get(arch, job->emulator, cancel, error);
        set->emulators[arch] = emulator;
        if (!emulator)
            return NULL;
        if (emulator->defects && *emulator->defects) {
            error_format(error, ERROR_FAILED,
                         "%s would fail correct programs: %s; leave it out to use farm's own QEMU",
                         emulator->path, *emulator->defects);
            return NULL;
        }
        if (!find_libraries(set, emulator->path, cancel, error))
            return NULL;
    }
    return g_steal_pointer(&set);
}

const EmulatorSet *emulator_set_get(const Job *job, Cancel *cancel, GError **error)
{
    static GMutex lock;
    static GHashTable *known;
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);

    g_autofree char *key =
        job->emulator ? g_strdup_printf("%d %s", job->arch, job->emulator) : g_strdup("");
    EmulatorSet *set = g_hash_table_lookup(known, key);
    if (!set && (set = emulator_set_new(job, cancel, error)))
        g_hash_table_insert(known, g_steal_pointer(&key), set);
    return set;
}
