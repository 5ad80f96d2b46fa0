#include "controller/stalls/aim.h"

#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"

enum {
    THREADS_TO_AIM_AT = 16
};

typedef struct {
    Place start;
    Place end;
} AddressRange;

struct Aim {
    Job *job;
    GStrv names;
    bool warn;
    Cancel *cancel;
    GArray *seen;  /* StallModule */
    GArray *spans; /* Span */

    /* The thread has these to itself until it is done. */
    GThread *thread;
    _Atomic bool done;
    guint first_new; /* In `seen`. */
    GArray *found;   /* Span */
};

char *aim_host_path(const Job *job, const char *path)
{
    if (mounts_find(job->mounts, path))
        return mounts_locate(job->mounts, NULL, path);
    return job->folder && files_is_within(path, job->folder) &&
                   g_file_test(path, G_FILE_TEST_EXISTS)
               ? g_strdup(path)
               : g_build_filename(job->image.host, path, NULL);
}

GPtrArray *aim_describe(const Job *job, const StallModule *module, GArray *offsets, Cancel *cancel)
{
    g_autofree char *path = aim_host_path(job, module->path);
    SymbolsModule file = {path, job->image.host, SYMBOLS_ADDRESSES};
    return symbols_describe(&file, (const uint64_t *)offsets->data, offsets->len, cancel, NULL);
}

GPtrArray *aim_locate(const Job *job, const StallModule *module, const char *const *names,
                      Cancel *cancel)
{
    g_autofree char *path = aim_host_path(job, module->path);
    SymbolsModule file = {path, job->image.host, SYMBOLS_ADDRESSES};
    return symbols_locate(&file, names, cancel, NULL);
}

char *aim_name_data(const Job *job, const StallModule *module, uint64_t variable, uint64_t code,
                    Cancel *cancel)
{
    g_autofree char *path = aim_host_path(job, module->path);
    SymbolsModule file = {path, job->image.host, SYMBOLS_ADDRESSES};
    return symbols_name_data(&file, variable, code, cancel);
}

Aim *aim_new(Job *job, const char *const *names, bool warn)
{
    Aim *aim = g_new0(Aim, 1);
    aim->job = job_ref(job);
    aim->names = g_strdupv((char **)names);
    aim->warn = warn;
    aim->cancel = cancel_new(NULL);
    aim->seen = records_new(StallModule);
    aim->spans = records_new(AddressRange);
    aim->found = records_new(AddressRange);
    return aim;
}

void aim_free(Aim *aim)
{
    if (!aim)
        return;
    cancel_trigger(aim->cancel);
    if (aim->thread)
        g_thread_join(aim->thread);
    cancel_free(aim->cancel);
    job_unref(aim->job);
    g_strfreev(aim->names);
    g_array_unref(aim->seen);
    g_array_unref(aim->spans);
    g_array_unref(aim->found);
    g_free(aim);
}

/* Nearly every stack has C library functions in it, so that library is searched only for names
 * that the user gave. */
static void search_module(Aim *aim, const StallModule *module, bool *matched)
{
    if (!aim->warn && module_is_runtime(module->path))
        return;
    g_autoptr(GPtrArray) located =
        aim_locate(aim->job, module, (const char *const *)aim->names, aim->cancel);
    Place base = place_make(module->identity, 0);

    for (guint i = 0; aim->names[i]; i++) {
        guint before = aim->found->len;
        if (aim->warn && g_pattern_match_simple(aim->names[i], module_name(module->path)))
            records_add(aim->found, AddressRange, {base, base + UINT32_MAX});
        else if (located)
            each_record (SymbolsRange, range, (GArray *)located->pdata[i])
                records_add(aim->found, AddressRange, {base + range->start, base + range->end});
        matched[i] |= aim->found->len > before;
    }
}

static void *look_up_names(void *data)
{
    Aim *aim = data;
    g_autofree bool *matched = g_new0(bool, g_strv_length(aim->names) + 1);

    for (guint i = aim->first_new; i < aim->seen->len; i++)
        search_module(aim, records_at(aim->seen, StallModule, i), matched);
    for (guint i = 0; aim->first_new == 0 && aim->names[i]; i++)
        if (g_str_equal(aim->names[i], AIM_GENERATED)) {
            records_add(aim->found, AddressRange,
                        {place_make(MODULE_GENERATED, 0), place_make(MODULE_FIRST_FILE, 0)});
            matched[i] = true;
        }
    for (guint i = 0; aim->warn && aim->first_new == 0 && aim->names[i]; i++)
        if (!matched[i] && !cancel_is_set(aim->cancel))
            log_notice("cannot aim at '%s': %s ran no module, function or line of that name",
                       aim->names[i], aim->job->command[0]);
    aim->done = true;
    return NULL;
}

static void start_lookup(Aim *aim, const Profile *profile)
{
    aim->first_new = aim->seen->len;
    each_record (StallModule, module, profile->modules)
        if (!module_find(aim->seen, module->identity))
            g_array_append_val(aim->seen, *module);
    aim->done = false;
    if (aim->seen->len > aim->first_new && aim->names[0])
        aim->thread = g_thread_new("aim", look_up_names, aim);
}

static void finish_lookup(Aim *aim)
{
    g_thread_join(g_steal_pointer(&aim->thread));
    g_array_append_vals(aim->spans, aim->found->data, aim->found->len);
    g_array_set_size(aim->found, 0);
    g_array_sort(aim->spans, records_compare_places);
}

static void mark_sites(const Aim *aim, Profile *profile)
{
    guint next = 0;
    Place end = 0;

    each_record (ProfileSite, site, profile->sites) {
        for (; next < aim->spans->len &&
               records_at(aim->spans, AddressRange, next)->start <= site->place;
             next++)
            end = MAX(end, records_at(aim->spans, AddressRange, next)->end);
        if (site->place < end)
            site->flags |= SITE_AIMED;
    }
}

void aim_update(Aim *aim, Profile *profile, bool changed, bool wait)
{
    if (changed && !aim->thread)
        start_lookup(aim, profile);
    while (aim->thread && (wait || aim->done)) {
        finish_lookup(aim);
        start_lookup(aim, profile);
        changed = true;
    }
    if (changed)
        mark_sites(aim, profile);
}

void aim_add_name(GPtrArray *names, const char *name)
{
    if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, g_strdup(name));
}

static void add_stacks(GPtrArray *names, GPtrArray *threads, int depth)
{
    for (guint i = 0; i < MIN(threads->len, THREADS_TO_AIM_AT); i++) {
        const Thread *thread = threads->pdata[i];
        int left = depth;
        each_in (Frame, frame, thread->frames)
            if (!(frame->module && module_is_runtime(frame->module)) && left-- > 0)
                aim_add_name(names, frame->function);
    }
}

/* In a hang any thread may be at fault; otherwise the rest are mostly idle. */
void aim_names_of(const Evidence *evidence, int depth, GPtrArray *names)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();

    each_in (Thread, thread, evidence->threads)
        if (evidence->hang || thread->signalled || evidence->threads->len <= 4)
            g_ptr_array_add(threads, thread);
    add_stacks(names, threads, depth);
    each_in (Finding, finding, evidence->findings) {
        aim_add_name(names, finding->function);
        add_stacks(names, finding->stacks, depth);
    }
}
