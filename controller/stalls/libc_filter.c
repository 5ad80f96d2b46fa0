#include "controller/stalls/libc_filter.h"

#include "base/list.h"
#include "base/process.h"
#include "controller/stalls/naming.h"

struct LibcFilter {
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

LibcFilter *libc_filter_new(Job *job)
{
    LibcFilter *libc_filter = g_new0(LibcFilter, 1);
    libc_filter->job = job_ref(job);
    libc_filter->cancel = cancel_new(NULL);
    libc_filter->offsets = records_new(uint64_t);
    return libc_filter;
}

void libc_filter_free(LibcFilter *libc_filter)
{
    if (!libc_filter)
        return;
    cancel_trigger(libc_filter->cancel);
    if (libc_filter->thread)
        g_thread_join(libc_filter->thread);
    cancel_free(libc_filter->cancel);
    job_unref(libc_filter->job);
    g_array_unref(libc_filter->offsets);
    g_clear_pointer(&libc_filter->places, g_ptr_array_unref);
    g_free(libc_filter);
}

static void *describe(void *data)
{
    LibcFilter *libc_filter = data;
    libc_filter->places = aim_describe(libc_filter->job, &libc_filter->module, libc_filter->offsets,
                                       libc_filter->cancel);
    libc_filter->done = true;
    return NULL;
}

static void start(LibcFilter *libc_filter, const Profile *profile)
{
    libc_filter->behind = false;
    libc_filter->done = false;
    g_array_set_size(libc_filter->offsets, 0);
    if (profile->modules->len != 1)
        return;
    libc_filter->module = *records_at(profile->modules, StallModule, 0);
    each_record (ProfileSite, site, profile->sites)
        if (place_module(site->place) == libc_filter->module.identity &&
            !(site->flags & SITE_LIBC_CHECKED))
            records_add(libc_filter->offsets, uint64_t, place_offset(site->place));
    if (libc_filter->offsets->len > 0)
        libc_filter->thread = g_thread_new("sifter", describe, libc_filter);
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
static void finish(LibcFilter *libc_filter, Profile *profile)
{
    g_thread_join(g_steal_pointer(&libc_filter->thread));
    g_autoptr(GPtrArray) places = g_steal_pointer(&libc_filter->places);

    for (guint i = 0; i < libc_filter->offsets->len; i++) {
        uint64_t offset = g_array_index(libc_filter->offsets, uint64_t, i);
        ProfileSite *site = profile_site(profile, place_make(libc_filter->module.identity, offset));
        if (!site)
            continue;
        site->flags = (site->flags & ~SITE_WRAPPER) | SITE_LIBC_CHECKED;
        if (places && is_runtime(places->pdata[i], libc_filter->module.path))
            site->flags |= SITE_RUNTIME;
    }
    profile_weigh(profile);
}

void libc_filter_update(LibcFilter *libc_filter, Profile *profile, bool changed, bool wait)
{
    libc_filter->behind |= changed;
    do {
        if (libc_filter->thread && (wait || libc_filter->done))
            finish(libc_filter, profile);
        if (!libc_filter->thread && libc_filter->behind)
            start(libc_filter, profile);
    } while (wait && libc_filter->thread);
}
