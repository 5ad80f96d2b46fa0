#include "controller/investigate/last_write/last_write.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/last_write/heap.h"
#include "controller/investigate/last_write/pointer.h"
#include "controller/investigate/source_lines.h"
#include "controller/model/race.h"
#include "controller/store/last_writes.h"
#include "triage/signature/trimmed_stack.h"

enum {
    SITE_FRAMES = 3,
    TIME_IN_RUNS = 20, /* The search may take as long as this many runs, and LEAST_TIME. */
};

#define LEAST_TIME (2 * MINUTE)

static bool may_have_one(const Evidence *evidence)
{
    return !evidence->hang && (pointer_is_suspected(evidence) || heap_is_suspected(evidence));
}

/* A wrapper of free(), or a collector, serves many bugs. So its callers count too. */
static char *site_of(const LastWrite *write)
{
    g_autoptr(TrimmedStack) stack = trimmed_stack_new(&(Thread){.frames = write->frames});
    GString *site = g_string_new(write_kind_name(write->kind));

    g_string_append_printf(site, " %" PRIu64,
                           write->location.line ? (uint64_t)write->location.line
                                                : write->location.offset);
    for (guint i = 0; i < MIN(stack->frames->len, SITE_FRAMES); i++)
        g_string_append_printf(site, " %s", ((TrimmedFrame *)stack->frames->pdata[i])->name ?: "?");
    /* Generated code has no name that another run would share. */
    if (!write->location.function && !write->location.module)
        g_string_append_printf(site, " %" PRIx64, write->run_hash);
    return g_string_free(site, FALSE);
}

static bool save(Store *store, const StoredFailure *failure, GPtrArray *writes, GError **error)
{
    g_autofree char *site = writes->len ? site_of(writes->pdata[0]) : NULL;

    each_in (LastWrite, write, writes) {
        g_autoptr(SourceExcerpt) source =
            failure->sha ? source_from_commit(store, failure->sha, &write->location)
                         : source_from_disk(&write->location);
        write->code = race_code_in(source, &write->location);
    }
    return store_last_writes_save(store, failure->id, site, writes, error);
}

/* While an access is delayed, memory does not hold what each thread reads. */
static bool reorders_accesses(const StallTrace *trace)
{
    each_record (StallEvent, event, trace->events)
        if (event->reordering.kind != DELAY_NONE)
            return true;
    return false;
}

static GPtrArray *search_run(const FailedExactRun *run, const char *scratch, Cancel *cancel)
{
    g_autoptr(Timeline) timeline = reorders_accesses(run->steered->trace)
                                       ? NULL
                                       : failed_run_timeline(run, scratch, cancel, NULL);
    WriteSearch search = {run, timeline, struct_list_new(&last_write_type), cancel,
                          .deadline =
                              clock_now() + LEAST_TIME + TIME_IN_RUNS * run->report->result.wall};

    if (timeline && heap_is_suspected(run->evidence))
        heap_find_damage(&search);
    else if (timeline)
        pointer_find_origin(&search);
    if (timeline && (search.failed || timeline_has_diverged(timeline)))
        g_ptr_array_set_size(search.writes, 0);
    g_free(search.at_free);
    return search.writes;
}

bool last_write_find(Farm *farm, ClusterId cluster, Cancel *cancel, GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    if (!source)
        return false;

    const StoredFailure *failure = source->failure;
    const Job *job = failure->spec->job;
    if (!job || !farm_uses_chaos(farm) || !farm_runs_here(farm, job->engine, job->arch) ||
        !may_have_one(failure->evidence) || store_last_writes_tried(farm->store, failure->id))
        return true;

    log_progress("going back from the failure to the last write");
    g_autoptr(Target) target = target_of_failure(farm, failure, NULL, cancel, NULL);
    g_autoptr(FailedExactRun) run =
        failed_run_repeat(farm->store, source, target, farm->scratch, cancel);
    g_autoptr(GPtrArray) writes = run ? search_run(run, farm->scratch, cancel) : NULL;
    if (cancel_is_set(cancel))
        return error_cancelled(error);
    return !writes || save(farm->store, failure, writes, error);
}
