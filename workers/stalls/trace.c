#include "workers/stalls/trace.h"

#include "workers/stalls/records.h"

/* A site that shared nothing in one run may in another, as when a signal came too late. They are
 * worth keeping only where there are few: in the whole program, or in their module. */
enum {
    FEW_SITES = 6000,
    FEW_IN_A_MODULE = 600,
};

StallTrace *stall_trace_new(void)
{
    StallTrace *trace = g_new0(StallTrace, 1);
    *trace = (StallTrace){{0},
                          records_new(RunCheckpoint),
                          records_new(StallModule),
                          records_new(StallEvent),
                          records_new(DelayCandidate),
                          records_new(StallSite),
                          records_new(StallTouch),
                          conflict_log_new(),
                          .tried = records_new(uint32_t)};
    return trace;
}

void stall_trace_free(StallTrace *trace)
{
    if (!trace)
        return;
    g_array_unref(trace->checkpoints);
    g_array_unref(trace->modules);
    g_array_unref(trace->events);
    g_array_unref(trace->candidates);
    g_array_unref(trace->sites);
    g_array_unref(trace->touches);
    conflict_log_clear(&trace->log);
    g_array_unref(trace->tried);
    g_free(trace);
}

static int compare_events(const void *a, const void *b)
{
    const StallEvent *first = a, *second = b;
    return (first->arrived > second->arrived) - (first->arrived < second->arrived);
}

static int compare_touches(const void *a, const void *b)
{
    const StallTouch *first = a, *second = b;
    if (first->object != second->object)
        return first->object < second->object ? -1 : 1;
    return (first->site > second->site) - (first->site < second->site);
}

static bool is_sound_event(const StallEvent *event, uint32_t points)
{
    return event->arrived != 0 && event->point < points && event->kind < EVENT_KIND_COUNT &&
           event->step >= NO_STEP && event->step < MAX_STEPS;
}

/* An instruction has a raw site for each block and each process that it was translated in. */
static GArray *join_sites(GArray *raw)
{
    g_autoptr(GArray) sorted = g_array_copy(raw);
    GArray *sites = records_new(StallSite);
    StallSite *last = NULL;

    g_array_sort(sorted, records_compare_places);
    each_record (StallSite, site, sorted) {
        if (place_module(site->place) == MODULE_MOMENTS)
            continue;
        if (!last || last->place != site->place) {
            g_array_append_val(sites, *site);
            last = records_at(sites, StallSite, sites->len - 1);
            continue;
        }
        last->count = MIN((uint64_t)last->count + site->count, UINT32_MAX);
        last->flags |= site->flags;
        if (last->touches == 0) {
            last->touches = site->touches;
            last->inner = site->inner;
        }
    }
    return sites;
}

static int joined_index(GArray *sites, GArray *raw, uint32_t index)
{
    return index < raw->len ? records_find(sites, records_at(raw, StallSite, index)->place) : -1;
}

static void mark_wrappers(GArray *sites, GArray *raw)
{
    each_record (StallSite, site, sites) {
        int index = joined_index(sites, raw, site->inner);
        const StallSite *inner = index < 0 ? site : records_at(sites, StallSite, index);
        if (inner != site && !(inner->flags & SITE_HELPER) &&
            place_module(inner->place) == place_module(site->place) && inner->count <= site->count)
            site->flags |= SITE_WRAPPER;
        site->inner = 0;
    }
}

static void tidy_touches(GArray *touches, GArray *sites, GArray *raw)
{
    guint kept = 0;
    each_record (StallTouch, touch, touches) {
        int site = joined_index(sites, raw, touch->site);
        if (site >= 0)
            *records_at(touches, StallTouch, kept++) = (StallTouch){touch->object, site};
    }
    g_array_set_size(touches, kept);
    g_array_sort(touches, compare_touches);

    kept = 0;
    each_record (StallTouch, touch, touches)
        if (kept == 0 || compare_touches(touch, records_at(touches, StallTouch, kept - 1)) != 0)
            *records_at(touches, StallTouch, kept++) = *touch;
    g_array_set_size(touches, kept);
}

static void drop_unshared(GArray *sites)
{
    StallSite *all = (StallSite *)sites->data;
    guint kept = 0;

    for (guint start = 0, end = 0; start < sites->len; start = end) {
        while (end < sites->len && place_module(all[end].place) == place_module(all[start].place))
            end++;
        for (guint i = start; i < end; i++)
            if (all[i].touches > 0 || end - start <= FEW_IN_A_MODULE)
                all[kept++] = all[i];
    }
    g_array_set_size(sites, kept);
}

static void make_sound(StallTrace *trace)
{
    conflict_log_tidy(&trace->log);
    trace->summary.inexact[sizeof trace->summary.inexact - 1] = '\0';
    each_record (StallModule, module, trace->modules)
        module->path[MAX_PATH - 1] = '\0';
}

void stall_trace_tidy(StallTrace *trace, uint32_t points)
{
    g_autoptr(GArray) raw = trace->sites;

    make_sound(trace);
    records_keep(StallEvent, event, trace->events, is_sound_event(event, points));
    g_array_sort(trace->events, compare_events);
    trace->sites = join_sites(raw);
    mark_wrappers(trace->sites, raw);
    if (trace->sites->len > FEW_SITES)
        drop_unshared(trace->sites);
    tidy_touches(trace->touches, trace->sites, raw);
}

bool stall_trace_divergence(const StallTrace *a, const StallTrace *b, uint64_t *after)
{
    *after = 0;
    for (guint i = 0; i < MIN(a->checkpoints->len, b->checkpoints->len); i++) {
        const RunCheckpoint *checkpoint = records_at(a->checkpoints, RunCheckpoint, i);
        if (checkpoint->hash != records_at(b->checkpoints, RunCheckpoint, i)->hash)
            return true;
        *after = checkpoint->instructions;
    }
    return a->summary.hash != b->summary.hash;
}

GBytes *stall_trace_encode(const StallTrace *trace)
{
    g_autoptr(GArray) summary = records_new(TraceSummary);
    g_autoptr(GArray) scout = records_new(ScoutReport);
    g_array_append_val(summary, trace->summary);
    g_array_append_vals(scout, &trace->scout, trace->scout.reached > 0);
    GArray *const arrays[] = {
        trace->modules,     trace->candidates,    trace->events,    trace->sites,
        trace->touches,     trace->checkpoints,   summary,          trace->log.threads,
        trace->log.windows, trace->log.conflicts, trace->log.calls, scout,
        trace->tried};
    return records_pack(arrays, G_N_ELEMENTS(arrays));
}

StallTrace *stall_trace_decode(GBytes *bytes, uint32_t points)
{
    g_autoptr(StallTrace) trace = stall_trace_new();
    g_autoptr(GArray) summary = records_new(TraceSummary);
    g_autoptr(GArray) scout = records_new(ScoutReport);
    GArray *const arrays[] = {
        trace->modules,     trace->candidates,    trace->events,    trace->sites,
        trace->touches,     trace->checkpoints,   summary,          trace->log.threads,
        trace->log.windows, trace->log.conflicts, trace->log.calls, scout,
        trace->tried};

    if (!records_unpack(bytes, arrays, G_N_ELEMENTS(arrays)) || summary->len != 1)
        return NULL;
    trace->summary = *records_at(summary, TraceSummary, 0);
    if (scout->len > 0)
        trace->scout = *records_at(scout, ScoutReport, 0);
    if (trace->scout.switch_count > MAX_SWITCHES || trace->scout.ending >= SCOUT_ENDING_COUNT)
        return NULL;
    make_sound(trace);
    each_record (StallEvent, event, trace->events)
        if (!is_sound_event(event, points))
            return NULL;
    each_record (StallTouch, touch, trace->touches)
        if (touch->site >= trace->sites->len)
            return NULL;
    return g_steal_pointer(&trace);
}
