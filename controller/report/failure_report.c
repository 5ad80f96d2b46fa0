#include "controller/report/failure_report.h"

#include "base/blobs.h"
#include "base/list.h"
#include "base/text.h"
#include "controller/model/code_location.h"
#include "controller/report/log_tail.h"
#include "triage/signature/primary.h"
#include "triage/signature/trimmed_stack.h"
#include "workers/runner.h"

enum {
    CAUSE_WIDTH = 200
};

static void find_failing_frames(FailureReport *report)
{
    const Evidence *evidence = report->failure->evidence;
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    const Thread *thread = report->failing_thread = primary_thread(evidence);

    report->managed_frames = primary_managed_frames(evidence);
    if (thread) {
        g_autoptr(TrimmedStack) trimmed =
            trimmed_stack_for_finding(thread, primary_finding(evidence));
        const TrimmedFrame *culprit = trimmed_stack_blamed(trimmed);
        report->culprit = culprit ? culprit->frame : NULL;
        g_ptr_array_extend(report->frames, thread->frames, NULL, NULL);
    } else if (cause && (cause->function || cause->file)) {
        report->logged_frame =
            (Frame){.function = cause->function, .file = cause->file, .line = cause->line};
        g_ptr_array_add(report->frames, &report->logged_frame);
    }
}

static bool same_frame(const Frame *a, const Frame *b)
{
    return a->line == b->line && a->offset == b->offset && a->inlined == b->inlined &&
           g_strcmp0(a->function, b->function) == 0 && g_strcmp0(a->file, b->file) == 0 &&
           g_strcmp0(a->module, b->module) == 0;
}

static gboolean same_stack(const void *first, const void *second)
{
    const GPtrArray *a = first, *b = second;
    for (guint i = 0; i < a->len && a->len == b->len; i++)
        if (!same_frame(a->pdata[i], b->pdata[i]))
            return false;
    return a->len == b->len;
}

static guint hash_stack(const void *frames)
{
    guint hash = 0;
    each_in (const Frame, frame, (const GPtrArray *)frames)
        hash = hash * 31 + g_str_hash(frame->function ?: "") + (guint)frame->offset +
               (guint)frame->line;
    return hash;
}

static char *thread_title(const Thread *thread, const char *lane)
{
    if (lane)
        return g_strdup_printf("%c%s, id %" G_GINT64_FORMAT, g_ascii_toupper(*lane), lane + 1,
                               thread->id);
    if (!thread->id)
        return g_strdup(thread->name ?: "In the log");
    return g_strdup_printf("Thread %" G_GINT64_FORMAT "%s%s", thread->id,
                           thread->name && *thread->name ? " " : "", thread->name ?: "");
}

/* LANE is the thread's name in the race, or NULL. */
static char *stack_heading(const Thread *thread, const char *lane, guint alike, bool follow_on)
{
    g_autofree char *title = thread_title(thread, lane);
    GString *heading = g_string_new(title);
    if (thread->running)
        g_string_append(heading, ", running");
    if (alike)
        g_string_append_printf(heading, ", and %u like it", alike);
    if (follow_on)
        g_string_append(heading, ", in a follow-on");
    return g_string_free(heading, false);
}

static void other_stack_free(OtherStack *stack)
{
    g_free(stack->heading);
    g_free(stack);
}

static void add_other_stack(FailureReport *report, char *heading, const GPtrArray *frames,
                            guint finding)
{
    g_ptr_array_add(report->other_stacks,
                    g_memdup2(&(OtherStack){heading, frames, finding}, sizeof(OtherStack)));
}

/* The threads of RACE, which may be NULL, come first, and share their stacks with no other. */
static void add_other_stacks(FailureReport *report, const GPtrArray *threads, guint finding,
                             const Race *race)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(hash_stack, same_stack);
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();

    each_in (Thread, thread, threads) {
        if (thread == report->failing_thread || !thread->frames->len ||
            g_ptr_array_find(report->managed_frames, thread->frames->pdata[0], NULL))
            continue;
        const char *lane = race ? race_lane_of_thread(race, thread->id) : NULL;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, thread->frames));
        if (lane)
            add_other_stack(report, stack_heading(thread, lane, 0, false), thread->frames, finding);
        else if (g_hash_table_insert(counts, thread->frames, GUINT_TO_POINTER(count + 1)))
            g_ptr_array_add(distinct, thread);
    }
    each_in (const Thread, thread, distinct) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, thread->frames));
        add_other_stack(report, stack_heading(thread, NULL, count - 1, finding > 0), thread->frames,
                        finding);
    }
}

static void find_other_stacks(FailureReport *report, const Race *race)
{
    const Evidence *evidence = report->failure->evidence;
    const GPtrArray *findings = evidence->findings;

    if (findings->len)
        add_other_stacks(report, ((Finding *)findings->pdata[0])->stacks, 0, NULL);
    add_other_stacks(report, evidence->threads, 0, race);
    for (guint i = 1; i < findings->len; i++)
        add_other_stacks(report, ((Finding *)findings->pdata[i])->stacks, i, NULL);
}

/* Under stalls, the ids of threads come from the seed, and from the order in which they start. If
 * the failing thread has another id than in the race, that order differed. */
static bool has_ids_of(const FailureReport *report, const Race *race, uint64_t seed)
{
    const RunSpec *spec = report->failure->spec;

    return spec->stalls && spec->seed == seed &&
           (!report->failing_thread || race_lane_of_thread(race, report->failing_thread->id));
}

static void add_racing_stacks(FailureReport *report, const Race *race)
{
    each_in (const RaceStack, side, race->stacks)
        add_other_stack(report, g_strdup(side->heading), side->frames, 0);
    report->racing_stacks = race->stacks->len;
}

/* A crash, an assert or a hang has a stack or a message that says more than the log's end. */
static bool is_wrong_exit(const Evidence *evidence)
{
    return !evidence->signal && !evidence->hang && !evidence->threads->len &&
           (evidence->suite || !evidence->findings->len);
}

FailureReport *failure_report_new(Store *store, StoredFailure *failure, const Race *race,
                                  uint64_t seed, GError **error)
{
    GPtrArray *artifacts = store_artifacts(store, failure->run, error);
    if (!artifacts) {
        stored_failure_free(failure);
        return NULL;
    }
    const RunSpec *spec = failure->spec;
    FailureReport *report = g_new(FailureReport, 1);
    *report = (FailureReport){
        .failure = failure,
        .engine = spec->job ? engine_kind_name(spec->job->engine) : "imported",
        .command = spec->job ? runner_command(spec->job, spec->seed) : NULL,
        .artifacts = artifacts,
        .artifact_paths = g_new0(char *, artifacts->len + 1),
        .frames = g_ptr_array_new(),
        .other_stacks = list_new(other_stack_free),
    };
    for (guint i = 0; i < artifacts->len; i++)
        report->artifact_paths[i] =
            blobs_path(store_blobs(store), &((StoredArtifact *)artifacts->pdata[i])->hash);
    const StoredArtifact *log = failure_report_artifact(report, ARTIFACT_LOG);
    if (log && is_wrong_exit(failure->evidence))
        report->log_tail = log_tail_read(store_blobs(store), log);
    find_failing_frames(report);
    if (race)
        add_racing_stacks(report, race);
    find_other_stacks(report, race && has_ids_of(report, race, seed) ? race : NULL);
    return report;
}

void failure_report_free(FailureReport *report)
{
    if (!report)
        return;
    stored_failure_free(report->failure);
    g_strfreev(report->command);
    g_ptr_array_unref(report->artifacts);
    g_strfreev(report->artifact_paths);
    g_free(report->log_tail);
    g_ptr_array_unref(report->frames);
    g_clear_pointer(&report->managed_frames, g_ptr_array_unref);
    g_ptr_array_unref(report->other_stacks);
    g_free(report);
}

const StoredArtifact *failure_report_artifact(const FailureReport *report, ArtifactKind kind)
{
    each_in (const StoredArtifact, artifact, report->artifacts)
        if (artifact->kind == kind)
            return artifact;
    return NULL;
}

char *finding_text(const Finding *finding)
{
    const char *kind = finding_field(finding, "kind"), *detail = finding_field(finding, "detail");
    GString *text = g_string_new(NULL);
    if (kind && g_strcmp0(kind, finding->message) != 0)
        g_string_printf(text, "%s: ", kind);
    g_string_append(text, *finding->message ? finding->message : "a crash");
    if (detail)
        g_string_append_printf(text, ": %s", detail);
    return g_string_free(text, false);
}

char *finding_text_with_location(const Finding *finding)
{
    g_autofree char *what = finding_text(finding);
    g_autofree char *where =
        code_location_text(&(CodeLocation){.file = finding->file, .line = finding->line});
    const char *method = finding_field(finding, "compiling");
    const char *phase = finding_field(finding, "phase");
    GString *text = g_string_new(what);
    if (where)
        g_string_append_printf(text, ", at %s", where);
    if (method)
        g_string_append_printf(text, ", while compiling %s", method);
    if (phase)
        g_string_append_printf(text, ", in phase %s", phase);
    return g_string_free(text, false);
}

char *failure_report_cause(const FailureReport *report)
{
    const Evidence *evidence = report->failure->evidence;
    g_autofree char *text = evidence->findings->len ? finding_text(evidence->findings->pdata[0])
                                                    : g_strdup(evidence->reason);
    return text ? text_one_line(text, CAUSE_WIDTH) : NULL;
}

static void mark_failing(json_t *json, const GPtrArray *threads, const Thread *failing)
{
    for (guint i = 0; i < threads->len; i++)
        if (threads->pdata[i] == failing)
            json_object_set_new(json_array_get(json, i), "failing", json_true());
}

static json_t *files_to_json(const FailureReport *report)
{
    json_t *files = json_array();
    for (guint i = 0; i < report->artifacts->len; i++) {
        const StoredArtifact *artifact = report->artifacts->pdata[i];
        json_array_append_new(
            files, json_pack("{ss so sI ss so}", "kind", artifact_kind_name(artifact->kind), "name",
                             json_text(artifact->name), "size", (json_int_t)artifact->size, "hash",
                             artifact->hash.hex, "path", json_text(report->artifact_paths[i])));
    }
    return files;
}

json_t *failure_report_to_json(const FailureReport *report)
{
    if (!report)
        return json_null();
    const StoredFailure *failure = report->failure;
    const Evidence *evidence = failure->evidence;
    json_t *json = evidence_to_json(evidence);

    mark_failing(json_object_get(json, "threads"), evidence->threads, report->failing_thread);
    for (guint i = 0; i < evidence->findings->len; i++)
        mark_failing(
            json_object_get(json_array_get(json_object_get(json, "findings"), i), "stacks"),
            ((Finding *)evidence->findings->pdata[i])->stacks, report->failing_thread);
    json_object_update_new(
        json,
        json_pack("{so so sI so so ss so so so ss so sb so so}", "id", json_u64(failure->id), "run",
                  json_u64(failure->run), "time", (json_int_t)failure->finished, "test",
                  json_text(failure->test), "case", json_text(failure->case_name), "arch",
                  arch_name(failure->arch), "config", json_text(failure->config), "flavour",
                  json_text(failure->flavour), "commit", json_text(failure->sha), "engine",
                  report->engine, "seed", json_u64(failure->spec->seed), "stalls",
                  failure->spec->stalls != NULL, "command",
                  report->command ? json_texts((const char *const *)report->command) : json_null(),
                  "files", files_to_json(report)));
    if (report->log_tail)
        json_object_set_new(json, "log_tail", json_text(report->log_tail));
    return json;
}

json_t *failure_report_frames_to_json(const FailureReport *report)
{
    json_t *frames = json_array();
    for (guint i = 0; report && i < report->frames->len; i++) {
        json_t *frame = struct_to_json(&frame_type, report->frames->pdata[i]);
        if (report->frames->pdata[i] == report->culprit)
            json_object_set_new(frame, "culprit", json_true());
        json_array_append_new(frames, frame);
    }
    return frames;
}

json_t *failure_report_managed_frames_to_json(const FailureReport *report)
{
    return struct_list_to_json(&frame_type, report ? report->managed_frames : NULL);
}
