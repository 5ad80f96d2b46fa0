#include "controller/investigate/last_write/last_write.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/investigate/last_write/heap.h"
#include "controller/investigate/last_write/pointer.h"
#include "controller/investigate/source_lines.h"
#include "controller/model/race.h"
#include "controller/store/edits.h"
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
    GString *site = g_string_new(NULL);

    g_string_append_printf(site, "%" PRIu64,
                           write->location.line ? (uint64_t)write->location.line
                                                : write->location.offset);
    for (guint i = 0; i < MIN(stack->frames->len, SITE_FRAMES); i++)
        g_string_append_printf(site, " %s", ((TrimmedFrame *)stack->frames->pdata[i])->name ?: "?");
    /* Generated code has no name that another run would share. */
    if (!write->location.function && !write->location.module)
        g_string_append_printf(site, " %" PRIx64, write->run_hash);
    return g_string_free(site, FALSE);
}

static bool merge_twins(Store *store, FailureId failure, GError **error)
{
    ClusterId own = 0;

    for (ClusterId twin; (twin = store_last_writes_twin(store, failure, &own));) {
        g_autoptr(ClusterEdit) edit = store_edit_merge_because(
            store, MAX(own, twin), MIN(own, twin), "one write led to both", error);
        if (!edit)
            return false;
        log_notice("One write led to clusters %" PRId64 " and %" PRId64
                   ", so they are now one; `farm undo %" PRId64 "` parts them.",
                   MIN(own, twin), MAX(own, twin), edit->id);
    }
    return true;
}

static bool save(Store *store, const StoredFailure *failure, const WriteSearch *search,
                 GError **error)
{
    const GPtrArray *writes = search->writes;
    g_autofree char *site = writes->len ? site_of(writes->pdata[0]) : NULL;

    each_in (LastWrite, write, writes) {
        g_autoptr(SourceExcerpt) source =
            failure->sha ? source_from_commit(store, failure->sha, &write->location)
                         : source_from_disk(&write->location);
        write->code = race_code_in(source, &write->location);
    }
    return store_last_writes_save(
               store, &(LastWrites){failure->id, writes, site, !search->may_be_innocent}, error) &&
           merge_twins(store, failure->id, error);
}

/* While an access is delayed, memory does not hold what each thread reads. */
static bool reorders_accesses(const StallTrace *trace)
{
    each_record (StallEvent, event, trace->events)
        if (event->reordering.kind != DELAY_NONE)
            return true;
    return false;
}

static void search_source(Farm *farm, const ReproSource *source, WriteSearch *search)
{
    log_progress("going back from the failure to the last write");
    g_autoptr(Target) target = target_of_failure(farm, source->failure, NULL, search->cancel, NULL);
    g_autoptr(FailedExactRun) run =
        failed_run_repeat(farm->store, source, target, farm->scratch, search->cancel);
    g_autoptr(Timeline) timeline =
        run && !reorders_accesses(run->steered->trace)
            ? failed_run_timeline(run, farm->scratch, search->cancel, NULL)
            : NULL;
    if (!timeline)
        return;

    search->run = run;
    search->timeline = timeline;
    search->deadline = clock_now() + LEAST_TIME + TIME_IN_RUNS * run->report->result.wall;
    if (pointer_is_suspected(run->evidence))
        pointer_find_origin(search);
    if (search->writes->len == 0 && heap_is_suspected(run->evidence))
        heap_find_damage(search);
    if (search->failed || timeline_has_diverged(timeline))
        g_ptr_array_set_size(search->writes, 0);
    g_free(search->at_free);
}

bool last_write_find(Farm *farm, ClusterId cluster, Cancel *cancel, GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    if (!source || store_last_writes_tried(farm->store, source->failure->id))
        return source != NULL;

    const Job *job = source->failure->spec->job;
    g_autoptr(GPtrArray) writes = struct_list_new(&last_write_type);
    WriteSearch search = {.writes = writes, .cancel = cancel};

    if (job && farm_runs_here(farm, job->engine, job->arch) &&
        may_have_one(source->failure->evidence))
        search_source(farm, source, &search);
    return cancel_is_set(cancel) ? error_cancelled(error)
                                 : save(farm->store, source->failure, &search, error);
}

bool last_write_find_all(Farm *farm, Cancel *cancel, GError **error)
{
    for (ClusterId cluster = 0; (cluster = store_last_writes_wanted(farm->store, cluster));)
        if (!last_write_find(farm, cluster, cancel, error))
            return false;
    return true;
}
