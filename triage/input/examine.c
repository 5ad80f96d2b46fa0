#include "triage/input/examine.h"

#include "base/files.h"
#include "base/list.h"
#include "jobs/results/results.h"
#include "triage/core/core.h"
#include "triage/log/error_line.h"
#include "triage/log/failed_cases.h"
#include "triage/log/log_cases.h"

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

static const char run_failed[] = "an imported run failed";

/* Takes EVIDENCE. */
static void fail_run(Examination *examination, Evidence *evidence, const char *reason)
{
    examination->outcome = examine_outcome(evidence, OUTCOME_WRONG_EXIT);
    if (!examination->reason)
        examination->reason = g_strdup(reason);
    if (!evidence->reason)
        evidence->reason = g_strdup(reason);
    examination->whole = evidence;
}

static void skip_run(Examination *examination, const char *reason)
{
    examination->outcome = OUTCOME_SKIP;
    examination->reason = g_strdup(reason);
}

static void fail_cases(Examination *examination, const LogFormats *formats, const Results *results)
{
    g_ptr_array_extend_and_steal(examination->failed_cases, failed_cases_examine(formats, results));
    if (examination->failed_cases->len) {
        examination->outcome = OUTCOME_WRONG_EXIT;
        examination->reason = g_strdup("some of its cases failed");
    }
}

static bool read_core(const Examiner *examiner, Input *input, ExamineAs as,
                      Examination *examination, GError **error)
{
    g_autoptr(Evidence) evidence = evidence_new();
    evidence->source = g_strdup(input_name(input));
    if (!examine_core(examiner, input, evidence, error))
        return false;
    /* What the C library printed as it aborted is still in its memory. */
    if (evidence->reason)
        log_scan_bytes(examiner->formats, evidence->reason, strlen(evidence->reason), evidence);
    examination->core_cut_off = evidence->core_cut_off;
    if (evidence->findings->len || evidence->threads->len || evidence->signal ||
        as == EXAMINE_FAILED_RUN)
        fail_run(examination, g_steal_pointer(&evidence), run_failed);
    else
        skip_run(examination, EXAMINE_UNDECIDED);
    return true;
}

/* A run's file that is named like results must be readable as results. Among other files, there are
 * many kinds of XML. */
static bool holds_results(const Input *input, ExamineAs as)
{
    size_t size = 0;
    const char *head = input_head(input, &size);
    const char *ending = strrchr(input_name(input), '.') ?: "";
    return !g_ascii_strcasecmp(ending, ".tap") || !g_ascii_strcasecmp(ending, ".trx") ||
           (as != EXAMINE_ANY_FILE && !g_ascii_strcasecmp(ending, ".xml")) ||
           results_recognise(head, size);
}

static bool read_results(const Examiner *examiner, Input *input, Examination *examination,
                         GError **error)
{
    size_t size = 0;
    const char *path = input_file(input, error);
    g_autofree char *text = path ? files_read(path, RESULTS_SIZE_LIMIT, &size, error) : NULL;
    g_autoptr(Results) results = results_new();
    if (!text || !results_read(results, input_name(input), text, size, error))
        return false;
    results_note_untested(results);
    examination->cases = g_ptr_array_ref(results->cases);
    fail_cases(examination, examiner->formats, results);
    if (!results->complete) {
        Evidence *evidence = evidence_new();
        log_scan_bytes(examiner->formats, text, size, evidence);
        fail_run(examination, evidence, results->problem ?: "its results are incomplete");
    } else if (results->untested) {
        skip_run(examination, results->untested);
    }
    return true;
}

/* Takes TAKEN, the evidence in the whole log. TAIL is the log's end. */
static void judge_log(const LogFormats *formats, Evidence *taken, const GByteArray *tail,
                      ExamineAs as, Examination *examination)
{
    g_autoptr(Evidence) evidence = taken;
    const char *text = (const char *)tail->data ?: "";
    bool failed =
        evidence->findings->len || evidence->ending == ENDING_FAILED || as == EXAMINE_FAILED_RUN;
    g_autoptr(Results) results = log_cases_read(text, tail->len, failed ? -1 : 0);
    if (results) {
        fail_cases(examination, formats, results);
        failed_cases_subtract(evidence, results, examination->failed_cases);
    }
    bool by_cases = examination->failed_cases->len > 0;
    const char *problem = results ? results->problem : NULL;
    if (evidence->findings->len || problem || (failed && !by_cases)) {
        evidence->error_line = problem ? NULL : error_line_find(text, tail->len);
        fail_run(examination, g_steal_pointer(&evidence),
                 problem
                     ?: as == EXAMINE_ANY_FILE ? "failure"
                                               : run_failed);
        return;
    }
    if (by_cases)
        return;
    if (results && results->untested) {
        skip_run(examination, results->untested);
    } else if (as == EXAMINE_PASSED_RUN && results && !results->complete) {
        fail_run(examination, g_steal_pointer(&evidence), "ended before its last case");
    } else if (as != EXAMINE_PASSED_RUN &&
               (results ? !results->complete : evidence->ending != ENDING_PASSED)) {
        skip_run(examination, EXAMINE_UNDECIDED);
    }
}

static bool read_log(const Examiner *examiner, Input *input, ExamineAs as, Examination *examination,
                     GError **error)
{
    g_autoptr(Evidence) evidence = evidence_new();
    g_autoptr(GByteArray) tail = g_byte_array_new();
    evidence->source = g_strdup(input_name(input));
    evidence->known = as == EXAMINE_FAILED_RUN   ? RUN_KNOWN_FAILED
                      : as == EXAMINE_PASSED_RUN ? RUN_KNOWN_PASSED
                      : as == EXAMINE_ANY_FILE   ? RUN_SUSPECTED
                                                 : RUN_NOT_KNOWN;
    if (!input_scan(input, examiner->formats, evidence, tail, error))
        return false;
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    if (as == EXAMINE_ANY_FILE && cause &&
        !(finding_is_general(cause) && evidence->ending == ENDING_FAILED))
        fail_run(examination, g_steal_pointer(&evidence), run_failed);
    else if (as != EXAMINE_ANY_FILE || evidence->ending == ENDING_FAILED)
        judge_log(examiner->formats, g_steal_pointer(&evidence), tail, as, examination);
    return true;
}

Examination *examine_input(const Examiner *examiner, Input *input, ExamineAs as, GError **error)
{
    g_autoptr(Examination) examination = g_new0(Examination, 1);
    examination->failed_cases = list_new(evidence_free);
    bool is_read = true;
    if (input_kind(input) == INPUT_CORE)
        is_read = read_core(examiner, input, as, examination, error);
    else if (input_kind(input) == INPUT_TEXT)
        is_read = holds_results(input, as) ? read_results(examiner, input, examination, error)
                                           : read_log(examiner, input, as, examination, error);
    return is_read ? g_steal_pointer(&examination) : NULL;
}

void examination_free(Examination *examination)
{
    g_free(examination->reason);
    g_clear_pointer(&examination->cases, g_ptr_array_unref);
    evidence_free(examination->whole);
    g_ptr_array_unref(examination->failed_cases);
    g_free(examination);
}

Outcome examine_outcome(const Evidence *evidence, Outcome otherwise)
{
    const Finding *cause = evidence->findings->len ? evidence->findings->pdata[0] : NULL;
    if (cause && cause->asserted)
        return OUTCOME_ASSERT;
    bool is_crash = cause && (!finding_is_general(cause) || finding_field(cause, "signal"));
    return is_crash || evidence->signal ? OUTCOME_CRASH : otherwise;
}
