#include "triage/input/examine.h"

#include "base/text.h"
#include "triage/core/core.h"

enum {
    REASON_WIDTH = 200
};

static bool examine_core(const Examiner *examiner, Input *input, Evidence *evidence, GError **error)
{
    Arch arch = input_arch(input);
    const ImageSpec *spec = examiner->images ? &examiner->images[arch] : &(ImageSpec){0};
    g_autoptr(Image) image = NULL;
    if (arch != ARCH_COUNT && (examiner->images || image_is_ready(spec, arch)) &&
        !(image = image_get(spec, arch, examiner->cancel, error)))
        return false;

    CoreSource source = {
        .core = input_file(input, error),
        .origin = input_name(input),
        .exe = examiner->exe,
        .mappings = &(PathMapping){"/", image ? image->root : "/"},
        .mapping_count = image != NULL,
        .search = true,
    };
    return source.core && core_read(&source, evidence, NULL, examiner->cancel, error);
}

Evidence *examine_input(const Examiner *examiner, Input *input, GError **error)
{
    g_autoptr(Evidence) evidence = evidence_new();
    InputKind kind = input_kind(input);
    if (kind == INPUT_TEXT && !input_scan(input, examiner->formats, evidence, error))
        return NULL;
    if (kind == INPUT_CORE && !examine_core(examiner, input, evidence, error))
        return NULL;
    /* What the C library printed as it aborted is still in its memory. */
    if (kind == INPUT_CORE && evidence->reason)
        log_scan_bytes(examiner->formats, evidence->reason, strlen(evidence->reason), evidence);
    return g_steal_pointer(&evidence);
}

Evidence *examine_case(const LogFormats *formats, const CaseResult *failed)
{
    Evidence *evidence = evidence_new();
    const char *message = failed->message ?: "";
    log_scan_bytes(formats, message, strlen(message), evidence);
    message += strspn(message, " \t\r\n");
    g_autofree char *line = g_strndup(message, strcspn(message, "\r\n"));
    evidence->reason = text_one_line(*line ? line : "the case failed", REASON_WIDTH);
    evidence->test = g_strdup(failed->name);
    return evidence;
}

Outcome examine_outcome(const Evidence *evidence, Outcome otherwise)
{
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    if (cause && cause->asserted)
        return OUTCOME_ASSERT;
    return cause || evidence->signal ? OUTCOME_CRASH : otherwise;
}
