#include "workers/report_mask.h"

#include "base/list.h"
#include "base/log.h"
#include "base/mask.h"

static void mask_threads(const GPtrArray *threads)
{
    each_in (Thread, thread, threads) {
        mask_text(thread->name);
        each_in (Frame, frame, thread->frames) {
            mask_text(frame->function);
            mask_text(frame->file);
            mask_text(frame->module);
        }
    }
}

static void mask_field(G_GNUC_UNUSED void *name, void *value, G_GNUC_UNUSED void *data)
{
    mask_text(value);
}

static void mask_evidence(Evidence *evidence)
{
    mask_text(evidence->reason);
    mask_text(evidence->test);
    mask_text(evidence->error_line);
    mask_threads(evidence->threads);
    each_in (Finding, finding, evidence->findings) {
        mask_text(finding->message);
        mask_text(finding->function);
        mask_text(finding->file);
        mask_threads(finding->stacks);
        g_hash_table_foreach(finding->fields, mask_field, NULL);
    }
}

static void mask_artifacts(GPtrArray *artifacts)
{
    for (guint i = artifacts->len; i-- > 0;) {
        Artifact *artifact = artifacts->pdata[i];
        g_autoptr(GError) error = NULL;
        if (artifact->kind != ARTIFACT_LOG && artifact->kind != ARTIFACT_CRASH_FILE)
            continue;
        mask_text(artifact->name);
        if (!mask_file(&artifact->fd, &error)) {
            log_notice("%s is not kept: %s", artifact->name, error->message);
            g_ptr_array_remove_index(artifacts, i);
        }
    }
}

void run_report_mask(RunReport *report)
{
    mask_text(report->result.reason);
    if (report->result.load_error) {
        mask_text(report->result.load_error->file);
        mask_text(report->result.load_error->complaint);
        mask_text(report->result.load_error->symbol);
    }
    for (guint i = 0; report->result.cases && i < report->result.cases->len; i++) {
        CaseResult *result = report->result.cases->pdata[i];
        mask_text(result->name);
        mask_text(result->message);
    }
    each_in (RunFailure, failure, report->failures) {
        mask_text(failure->case_name);
        mask_evidence(failure->evidence);
    }
    mask_artifacts(report->artifacts);
}
