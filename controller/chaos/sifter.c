#include "controller/chaos/sifter.h"

#include "base/list.h"
#include "base/process.h"
#include "controller/chaos/naming.h"

struct Sifter {
    Job *job;
    Cancel *cancel;
    bool behind; /* The profile has learned since the thread was started. */

    /* The thread has these to itself until it is done. */
    GThread *thread;
    _Atomic bool done;
    StallModule module;
    GArray *offsets;   /* uint64_t */
    GPtrArray *places; /* SymbolsPlace, for each offset; NULL if they cannot be read. */
};

Sifter *sifter_new(Job *job)
{
    Sifter *sifter = g_new0(Sifter, 1);
    sifter->job = job_ref(job);
    sifter->cancel = cancel_new(NULL);
    sifter->offsets = records_new(uint64_t);
    return sifter;
}

void sifter_free(Sifter *sifter)
{
    if (!sifter)
        return;
    cancel_trigger(sifter->cancel);
    if (sifter->thread)
        g_thread_join(sifter->thread);
    cancel_free(sifter->cancel);
    job_unref(sifter->job);
    g_array_unref(sifter->offsets);
    g_clear_pointer(&sifter->places, g_ptr_array_unref);
    g_free(sifter);
}

static void *describe(void *data)
{
    Sifter *sifter = data;
    sifter->places = aim_describe(sifter->job, &sifter->module, sifter->offsets, sifter->cancel);
    sifter->done = true;
    return NULL;
}

static void start(Sifter *sifter, const Profile *profile)
{
    sifter->behind = false;
    sifter->done = false;
    g_array_set_size(sifter->offsets, 0);
    if (profile->modules->len != 1)
        return;
    sifter->module = *records_at(profile->modules, StallModule, 0);
    each_record (ProfileSite, site, profile->sites)
        if (place_module(site->place) == sifter->module.identity && !(site->flags & SITE_SIFTED))
            records_add(sifter->offsets, uint64_t, place_offset(site->place));
    if (sifter->offsets->len > 0)
        sifter->thread = g_thread_new("sifter", describe, sifter);
}

/* A line of the program's own settles it. Without one, the library is known by its names. */
static bool is_runtime(const SymbolsPlace *place, const char *path)
{
    const char *const *prefixes = STRINGS(
        "pthread_", "start_thread", "thread_start", "create_thread", "clone", "malloc", "calloc",
        "realloc", "free", "cfree", "sysmalloc", "tcache_", "arena_", "alloc_new_heap", "new_heap",
        "ptmalloc", "mem", "str", "sem_", "sig", "exit", "mmap", "munmap", "mprotect", "madvise");

    each_in (Frame, frame, place->frames)
        if (naming_is_own(frame, path))
            return false;
    if (!place->symbol)
        return false;
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(place->symbol, *prefixes))
            return true;
    return place->symbol[0] == '_' && place->symbol[1] != 'Z';
}

/* A call into the library is the program's last word, however few others make it. */
static void finish(Sifter *sifter, Profile *profile)
{
    g_thread_join(g_steal_pointer(&sifter->thread));
    g_autoptr(GPtrArray) places = g_steal_pointer(&sifter->places);

    for (guint i = 0; i < sifter->offsets->len; i++) {
        uint64_t offset = g_array_index(sifter->offsets, uint64_t, i);
        ProfileSite *site = profile_site(profile, place_make(sifter->module.identity, offset));
        if (!site)
            continue;
        site->flags = (site->flags & ~SITE_WRAPPER) | SITE_SIFTED;
        if (places && is_runtime(places->pdata[i], sifter->module.path))
            site->flags |= SITE_RUNTIME;
    }
    profile_weigh(profile);
}

void sifter_update(Sifter *sifter, Profile *profile, bool changed, bool wait)
{
    sifter->behind |= changed;
    do {
        if (sifter->thread && (wait || sifter->done))
            finish(sifter, profile);
        if (!sifter->thread && sifter->behind)
            start(sifter, profile);
    } while (wait && sifter->thread);
}
