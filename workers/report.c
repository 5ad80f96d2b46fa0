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
    Report *report = g_new0(Report, 1);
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

void report_free(Report *report)
{
    if (!report)
        return;
    run_result_clear(&report->result);
    g_ptr_array_unref(report->failures);
    g_ptr_array_unref(report->artifacts);
    g_free(report);
}
