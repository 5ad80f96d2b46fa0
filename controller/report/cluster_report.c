#include "controller/report/cluster_report.h"

#include "base/blobs.h"
#include "base/error.h"
#include "base/list.h"
#include "controller/report/rates/rates.h"
#include "controller/store/bisections.h"
#include "controller/store/cluster_facts.h"
#include "controller/store/clusters.h"
#include "controller/store/cross_checks.h"
#include "controller/store/recipes.h"
#include "triage/signature/primary.h"
#include "triage/signature/trimmed_stack.h"
#include "workers/runner.h"

static bool describe_cross_check(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    g_autoptr(CrossCheckResult) result = store_cross_check_result(store, cluster, error);
    return result && json_object_set_new(into, "cross_check",
                                         struct_to_json(&cross_check_result_type, result)) == 0;
}

/* Each adds its own members. */
static bool (*const describers[])(Store *, ClusterId, json_t *, GError **) = {
    store_cluster_describe, store_related_describe, store_recipe_describe,
    describe_cross_check,   rates_describe,         store_bisection_describe,
};

/* With no stack, the place that the log names stands for one. */
static json_t *failing_frames(const Evidence *evidence, const Thread *thread)
{
    json_t *frames = json_array();
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    if (!thread) {
        if (cause && (cause->function || cause->file))
            json_array_append_new(frames, frame_to_json(&(Frame){.function = cause->function,
                                                                 .file = cause->file,
                                                                 .line = cause->line}));
        return frames;
    }
    g_autoptr(TrimmedStack) trail = trimmed_stack_new(thread);
    const TrimmedFrame *culprit = trimmed_stack_culprit(trail);
    each_in (const Frame, frame, thread->frames) {
        json_t *json = frame_to_json(frame);
        if (culprit && culprit->frame == frame)
            json_object_set_new(json, "culprit", json_true());
        json_array_append_new(frames, json);
    }
    return frames;
}

static void mark_failing(json_t *jsons, const GPtrArray *threads, const Thread *failing)
{
    for (guint i = 0; i < threads->len; i++)
        if (threads->pdata[i] == failing)
            json_object_set_new(json_array_get(jsons, i), "failing", json_true());
}

static json_t *describe_evidence(const Evidence *evidence)
{
    const Thread *failing = primary_thread(evidence);
    json_t *json = evidence_to_json(evidence);
    json_object_set_new(json, "frames", failing_frames(evidence, failing));
    mark_failing(json_object_get(json, "threads"), evidence->threads, failing);
    for (guint i = 0; i < evidence->findings->len; i++)
        mark_failing(
            json_object_get(json_array_get(json_object_get(json, "findings"), i), "stacks"),
            ((Finding *)evidence->findings->pdata[i])->stacks, failing);
    return json;
}

static json_t *describe_files(Store *store, const GPtrArray *artifacts)
{
    static const char *const kinds[] = {
        [ARTIFACT_LOG] = "log",           [ARTIFACT_CORE] = "core",
        [ARTIFACT_CRASH_FILE] = "report", [ARTIFACT_EXE] = "program",
        [ARTIFACT_LIBRARY] = "library",
    };
    json_t *files = json_array();
    each_in (const StoredArtifact, artifact, artifacts) {
        g_autofree char *path = blobs_path(store_blobs(store), &artifact->hash);
        json_array_append_new(
            files, json_pack("{ss so sI ss so}", "kind",
                             artifact->kind < G_N_ELEMENTS(kinds) ? kinds[artifact->kind] : "file",
                             "name", json_text(artifact->name), "size", (json_int_t)artifact->size,
                             "hash", artifact->hash.hex, "path", json_text(path)));
    }
    return files;
}

json_t *failure_report(Store *store, const StoredFailure *failure, GError **error)
{
    g_autoptr(GPtrArray) artifacts = store_artifacts(store, failure->run, error);
    if (!artifacts)
        return NULL;
    const RunSpec *spec = failure->spec;
    g_auto(GStrv) command = spec->job ? runner_command(spec->job, spec->seed) : NULL;
    json_t *json = describe_evidence(failure->evidence);
    json_object_update_new(
        json, json_pack("{so so sI so so ss so so so ss so sb so so}", "id", json_u64(failure->id),
                        "run", json_u64(failure->run), "time", (json_int_t)failure->finished,
                        "test", json_text(failure->test), "case", json_text(failure->case_name),
                        "arch", arch_name(failure->arch), "config", json_text(failure->config),
                        "flavour", json_text(failure->flavour), "commit", json_text(failure->sha),
                        "engine", spec->job ? engine_kind_name(spec->job->engine) : "imported",
                        "seed", json_u64(spec->seed), "stalls", spec->stalls != NULL, "command",
                        command ? json_texts((const char *const *)command) : json_null(), "files",
                        describe_files(store, artifacts)));
    return json;
}

static bool add_example(Store *store, ClusterId cluster, FailureId id, json_t *into, GError **error)
{
    if (!id && !store_cluster_example(store, cluster, &id, error))
        return false;
    if (!id)
        return true;
    g_autoptr(StoredFailure) failure = store_failure(store, id, error);
    if (failure && failure->cluster != cluster)
        return error_usage(error, "failure %" G_GINT64_FORMAT " is in cluster %" G_GINT64_FORMAT,
                           id, failure->cluster);
    g_autoptr(json_t) example = failure ? failure_report(store, failure, error) : NULL;
    if (!example)
        return false;
    json_object_set(into, "frames", json_object_get(example, "frames"));
    json_object_del(example, "frames");
    json_object_set(into, "example", example);
    return true;
}

static void add_reproduction(json_t *report)
{
    const char *engine = json_string_value(json_array_get(json_object_get(report, "engines"), 0));
    bool ran_here = engine && !g_str_equal(engine, "imported");
    json_object_set_new(report, "reproduce",
                        ran_here ? json_sprintf("farm repro %s", json_get_text(report, "id"))
                                 : json_null());
}

json_t *cluster_report(Store *store, ClusterId cluster, FailureId failure, GError **error)
{
    g_auto(ClusterSummary) summary = {0};
    if (!store_cluster(store, cluster, &summary, error))
        return NULL;
    g_autoptr(json_t) report = struct_to_json(&cluster_summary_type, &summary);
    json_object_update_new(report, json_pack("{s[] s[] sn}", "frames", "suspects", "example"));
    if (!add_example(store, cluster, failure, report, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(describers); i++)
        if (!describers[i](store, cluster, report, error))
            return NULL;
    add_reproduction(report);
    return g_steal_pointer(&report);
}
