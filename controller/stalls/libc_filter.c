#include "controller/stalls/libc_filter.h"

#include "base/list.h"
#include "base/process.h"
#include "controller/stalls/symbolize.h"

struct LibcFilter {
    Job *job;
    Cancel *cancel;
    bool outdated; /* The profile has gained sites since the thread was started. */

    /* The thread has these to itself until it is done. */
    GThread *thread;
    _Atomic bool done;
    StallModule module;
    GArray *offsets;   /* uint64_t */
    GPtrArray *places; /* SymbolsPlace, for each offset; NULL if they cannot be read. */
};

LibcFilter *libc_filter_new(Job *job)
{
    LibcFilter *filter = g_new0(LibcFilter, 1);
    filter->job = job_ref(job);
    filter->cancel = cancel_new(NULL);
    filter->offsets = records_new(uint64_t);
    return filter;
}

void libc_filter_free(LibcFilter *filter)
{
    if (!filter)
        return;
    cancel_trigger(filter->cancel);
    if (filter->thread)
        g_thread_join(filter->thread);
    cancel_free(filter->cancel);
    job_unref(filter->job);
    g_array_unref(filter->offsets);
    g_clear_pointer(&filter->places, g_ptr_array_unref);
    g_free(filter);
}

static void *look_up_symbols(void *data)
{
    LibcFilter *filter = data;
    filter->places = aim_describe(filter->job, &filter->module, filter->offsets, filter->cancel);
    filter->done = true;
    return NULL;
}

static void start_lookup(LibcFilter *filter, const Profile *profile)
{
    filter->outdated = false;
    filter->done = false;
    g_array_set_size(filter->offsets, 0);
    if (profile->modules->len != 1)
        return;
    filter->module = *records_at(profile->modules, StallModule, 0);
    each_record (ProfileSite, site, profile->sites)
        if (place_module(site->place) == filter->module.identity &&
            !(site->flags & SITE_LIBC_CHECKED))
            records_add(filter->offsets, uint64_t, place_offset(site->place));
    if (filter->offsets->len > 0)
        filter->thread = g_thread_new("libc-filter", look_up_symbols, filter);
}

/* Code with a line in the program's own source is not the C library's. Other code is recognised by
 * its function's name. */
static bool is_libc(const SymbolsPlace *place, const char *path)
{
    const char *const *prefixes = STRINGS(
        "pthread_", "start_thread", "thread_start", "create_thread", "clone", "malloc", "calloc",
        "realloc", "free", "cfree", "sysmalloc", "tcache_", "arena_", "alloc_new_heap", "new_heap",
        "ptmalloc", "mem", "str", "sem_", "sig", "exit", "mmap", "munmap", "mprotect", "madvise");

    each_in (Frame, frame, place->frames)
        if (symbolize_is_own_source(frame, path))
            return false;
    if (!place->symbol)
        return false;
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(place->symbol, *prefixes))
            return true;
    return place->symbol[0] == '_' && place->symbol[1] != 'Z';
}

/* A call that is the only way to reach a site normally counts for little (SITE_WRAPPER). Here the
 * site may be in the C library, and then the call is the last instruction of the program's own
 * before it. So that flag is cleared. */
static void finish_lookup(LibcFilter *filter, Profile *profile)
{
    g_thread_join(g_steal_pointer(&filter->thread));
    g_autoptr(GPtrArray) places = g_steal_pointer(&filter->places);

    for (guint i = 0; i < filter->offsets->len; i++) {
        uint64_t offset = g_array_index(filter->offsets, uint64_t, i);
        ProfileSite *site = profile_site(profile, place_make(filter->module.identity, offset));
        if (!site)
            continue;
        site->flags = (site->flags & ~SITE_WRAPPER) | SITE_LIBC_CHECKED;
        if (places && is_libc(places->pdata[i], filter->module.path))
            site->flags |= SITE_RUNTIME;
    }
    profile_weigh(profile);
}

void libc_filter_update(LibcFilter *filter, Profile *profile, bool changed, bool wait)
{
    filter->outdated |= changed;
    do {
        if (filter->thread && (wait || filter->done))
            finish_lookup(filter, profile);
        if (!filter->thread && filter->outdated)
            start_lookup(filter, profile);
    } while (wait && filter->thread);
}
