#include "workers/report.h"

#include <unistd.h>

#include "base/list.h"

static void artifact_free(Artifact *artifact)
{
    close(artifact->fd);
    g_free(artifact->name);
    g_free(artifact);
}

static void failure_free(Failure *failure)
{
    evidence_free(failure->evidence);
    g_free(failure->case_name);
    g_free(failure);
}

Report *report_new(void)
{
    Report *report = g_atomic_rc_box_new0(Report);
    report->failures = list_new(failure_free);
    report->artifacts = list_new(artifact_free);
    return report;
}

void report_add_artifact(Report *report, ArtifactKind kind, const char *name, int fd)
{
    Artifact *artifact = g_new(Artifact, 1);
    *artifact = (Artifact){kind, g_strdup(name), fd};
    g_ptr_array_add(report->artifacts, artifact);
}

void report_add_failure(Report *report, const char *case_name, Evidence *evidence)
{
    Failure *failure = g_new(Failure, 1);
    *failure = (Failure){g_strdup(case_name), evidence};
    g_ptr_array_add(report->failures, failure);
}

Report *report_ref(const Report *report)
{
    return g_atomic_rc_box_acquire((Report *)report);
}

static void report_clear(void *data)
{
    Report *report = data;
    run_result_clear(&report->result);
    g_ptr_array_unref(report->failures);
    g_ptr_array_unref(report->artifacts);
}

void report_free(Report *report)
{
    if (report)
        g_atomic_rc_box_release_full(report, report_clear);
}

GPtrArray *report_artifacts_to_keep(const Report *report, Keep keep)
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
