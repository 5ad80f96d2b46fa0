#include "controller/stalls/aim.h"

#include "base/files.h"
#include "base/list.h"
#include "base/log.h"
#include "base/text.h"
#include "triage/frames.h"
#include "triage/name.h"
#include "triage/signature/primary.h"
#include "triage/signature/trimmed_stack.h"

enum {
    THREADS_TO_AIM_AT = 16
};

struct Aim {
    Job *job;
    GStrv names;
    bool warn;
    char *announcement; /* Until it is made. */
    Cancel *cancel;
    GArray *seen;  /* StallModule */
    GArray *spans; /* AddressRange */

    /* The thread has these to itself until it is done. */
    GThread *thread;
    _Atomic bool done;
    guint first_new; /* In `seen`. */
    GArray *found;   /* AddressRange */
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

void aim_announce(Aim *aim, const char *text)
{
    aim->announcement = g_strdup(text);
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
    g_free(aim->announcement);
    g_array_unref(aim->seen);
    g_array_unref(aim->spans);
    g_array_unref(aim->found);
    g_free(aim);
}

static void add_ranges(Aim *aim, const StallModule *module, GArray *ranges)
{
    Place base = place_make(module->identity, 0);

    each_record (SymbolsRange, range, ranges)
        records_add(aim->found, AddressRange, {base + range->start, base + range->end});
}

static bool is_a_line(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon && g_ascii_isdigit(colon[1]);
}

/* A line that a failure names is only where it showed, so the whole function there is aimed at. */
static void widen_lines(Aim *aim, const StallModule *module, GPtrArray *located)
{
    g_autoptr(GArray) offsets = records_new(uint64_t);
    g_autoptr(GPtrArray) names = list_new(g_free);

    for (guint i = 0; aim->names[i]; i++)
        if (is_a_line(aim->names[i]) && ((GArray *)located->pdata[i])->len)
            records_add(offsets, uint64_t,
                        records_at((GArray *)located->pdata[i], SymbolsRange, 0)->start);
    g_autoptr(GPtrArray) places =
        offsets->len ? aim_describe(aim->job, module, offsets, aim->cancel) : NULL;
    for (guint i = 0; places && i < places->len; i++) {
        const SymbolsPlace *place = places->pdata[i];
        const Frame *frame = place->frames->pdata[place->frames->len - 1];
        if (!frame->function || !g_strv_contains((const char *const *)aim->names, frame->function))
            aim_add_name(names, frame->function);
    }
    g_autoptr(GPtrArray) functions =
        names->len ? aim_locate(aim->job, module, list_strings(names), aim->cancel) : NULL;
    for (guint i = 0; functions && i < functions->len; i++)
        add_ranges(aim, module, functions->pdata[i]);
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
            add_ranges(aim, module, located->pdata[i]);
        matched[i] |= aim->found->len > before;
    }
    if (located && !aim->warn)
        widen_lines(aim, module, located);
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

static void merge_spans(GArray *spans)
{
    guint kept = 0;

    g_array_sort(spans, records_compare_places);
    each_record (AddressRange, span, spans) {
        AddressRange *last = kept ? records_at(spans, AddressRange, kept - 1) : NULL;
        if (last && span->start < last->end)
            last->end = MAX(last->end, span->end);
        else
            *records_at(spans, AddressRange, kept++) = *span;
    }
    g_array_set_size(spans, kept);
}

static void finish_lookup(Aim *aim)
{
    g_thread_join(g_steal_pointer(&aim->thread));
    if (aim->found->len && aim->announcement) {
        log_notice("%s", aim->announcement);
        g_clear_pointer(&aim->announcement, g_free);
    }
    g_array_append_vals(aim->spans, aim->found->data, aim->found->len);
    g_array_set_size(aim->found, 0);
    merge_spans(aim->spans);
}

static void mark_sites(const Aim *aim, Profile *profile)
{
    guint next = 0;
    Place end = 0;

    each_record (ProfileSite, site, profile->sites) {
        for (; next < aim->spans->len &&
               records_at(aim->spans, AddressRange, next)->start <= site->place;
             next++)
            end = records_at(aim->spans, AddressRange, next)->end;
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

bool aim_is_looking(const Aim *aim)
{
    return aim->thread && !aim->done;
}

const GArray *aim_ranges(const Aim *aim)
{
    return aim->spans;
}

void aim_add_name(GPtrArray *names, const char *name)
{
    if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, g_strdup(name));
}

/* The frames that only report a failure, such as an assert's own, are passed over. */
static void add_stack(GPtrArray *names, const Thread *thread, const Finding *cause, int depth)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_for_finding(thread, cause);
    GPtrArray *const parts[] = {stack->library, stack->frames};

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        each_in (const TrimmedFrame, trimmed, parts[i]) {
            const Frame *frame = trimmed->frame;
            if (!(frame->module && module_is_runtime(frame->module)) && depth-- > 0)
                aim_add_name(names, trimmed->name ?: frame->function);
        }
}

/* A log from another machine has other paths, so only the file's own name is kept. */
static void add_finding(GPtrArray *names, const Finding *finding, int depth)
{
    g_autofree char *function = finding->function ? name_plain(finding->function) : NULL;
    g_autofree char *line = finding->file && finding->line > 0 && !function
                                ? g_strdup_printf("%s:%d", path_last(finding->file), finding->line)
                                : NULL;

    aim_add_name(names, function ?: line);
    for (guint i = 0; i < MIN(finding->stacks->len, THREADS_TO_AIM_AT); i++)
        add_stack(names, finding->stacks->pdata[i], finding, depth);
}

/* In a hang any thread may be at fault; otherwise the rest are mostly idle. */
void aim_names_of(const Evidence *evidence, int depth, GPtrArray *names)
{
    int threads = 0;

    each_in (const Thread, thread, evidence->threads)
        if ((evidence->hang || thread->signalled || evidence->threads->len <= 4) &&
            threads++ < THREADS_TO_AIM_AT)
            add_stack(names, thread, thread->signalled ? primary_finding(evidence) : NULL, depth);
    each_in (const Finding, finding, evidence->findings)
        add_finding(names, finding, depth);
}
