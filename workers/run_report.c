#include "workers/run_report.h"

#include <unistd.h>

#include "base/list.h"

static void artifact_free(Artifact *artifact)
{
    close(artifact->fd);
    g_free(artifact->name);
    g_free(artifact);
}

static void failure_free(RunFailure *failure)
{
    evidence_free(failure->evidence);
    g_free(failure->case_name);
    g_free(failure);
}

RunReport *run_report_new(void)
{
    RunReport *report = g_atomic_rc_box_new0(RunReport);
    report->failures = list_new(failure_free);
    report->artifacts = list_new(artifact_free);
    return report;
}

const char *artifact_kind_name(ArtifactKind kind)
{
    static const char *const names[ARTIFACT_KIND_COUNT] = {
        [ARTIFACT_LOG] = "log",           [ARTIFACT_CORE] = "core",
        [ARTIFACT_CRASH_FILE] = "report", [ARTIFACT_EXE] = "program",
        [ARTIFACT_LIBRARY] = "library",
    };
    return kind < ARTIFACT_KIND_COUNT ? names[kind] : "file";
}

void run_report_add_artifact(RunReport *report, ArtifactKind kind, const char *name, int fd)
{
    Artifact *artifact = g_new(Artifact, 1);
    *artifact = (Artifact){kind, g_strdup(name), fd};
    g_ptr_array_add(report->artifacts, artifact);
}

void run_report_add_failure(RunReport *report, const char *case_name, Evidence *evidence)
{
    RunFailure *failure = g_new(RunFailure, 1);
    *failure = (RunFailure){g_strdup(case_name), evidence};
    g_ptr_array_add(report->failures, failure);
}

RunReport *run_report_ref(const RunReport *report)
{
    return g_atomic_rc_box_acquire((RunReport *)report);
}

static void run_report_clear(void *data)
{
    RunReport *report = data;
    run_result_clear(&report->result);
    g_ptr_array_unref(report->failures);
    g_ptr_array_unref(report->artifacts);
    g_bytes_unref(report->output);
}

void run_report_free(RunReport *report)
{
    if (report)
        g_atomic_rc_box_release_full(report, run_report_clear);
}

GPtrArray *run_report_artifacts_to_keep(const RunReport *report, Keep keep)
{
    GPtrArray *kept = g_ptr_array_new();
    for (int cores = 0; cores <= 1; cores++) {
        each_in (Artifact, artifact, report->artifacts) {
            bool is_text = artifact->kind == ARTIFACT_LOG || artifact->kind == ARTIFACT_CRASH_FILE;
            if ((artifact->kind == ARTIFACT_CORE) == cores &&
                keep >= (is_text ? KEEP_LOGS : KEEP_ALL))
                g_ptr_array_add(kept, artifact);
        }
    }
    return kept;
}
