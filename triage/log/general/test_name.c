#include "triage/log/general/test_name.h"

#include "base/list.h"
#include "triage/frames.h"
#include "triage/log/general/headline.h"

/* In lines. */
enum {
    START_DISTANCE = 60, /* From the line that names a test to its report. */
    RESULT_DISTANCE = 2, /* From a process's death to its harness's line about it. */
};

/* NULL unless the line names a failed case. */
static char *failed_case_at(const Excerpt *excerpt, int index)
{
    GeneralReport report = {0};
    if (index >= excerpt->count || !headline_read(excerpt, index, SHAPE_CASE, &report))
        return NULL;
    char *name = g_strdup(finding_field(report.finding, "case"));
    finding_free(report.finding);
    return name;
}

/* The test that last started or failed before INDEX, unless one has passed since. */
static char *test_before(const Excerpt *excerpt, int index)
{
    for (int at = index; at >= 0 && index - at <= START_DISTANCE; at--) {
        LogMatch found;
        HarnessResult result;
        if (excerpt_harness_says(excerpt, at, &result) && result < HARNESS_STEP_FAILED)
            return NULL;
        char *name = excerpt_match(excerpt, SHAPE_TEST_START, excerpt->lines[at].text, &found)
                         ? capture_text(&found, CAPTURE_CASE)
                         : failed_case_at(excerpt, at);
        if (name)
            return name;
    }
    return NULL;
}

/* An assert in the code under test is one bug, whichever test reaches it. */
static bool fails_outside_tests(const Finding *finding)
{
    if (!finding->stacks->len)
        return false;
    each_in (const Frame, frame, ((const Thread *)finding->stacks->pdata[0])->frames) {
        g_autofree char *name = frame_name(frame);
        if (name && !frame_is_system(frame, name))
            return !name_is_test(name) && !frame_in_tests(frame);
    }
    return false;
}

void test_name_add(const Excerpt *excerpt, Finding *finding, bool by_case)
{
    int index = excerpt_index_of(excerpt, finding);
    if (index < 0 || finding_field(finding, "case"))
        return;
    char *name = NULL;
    for (int i = 1; i <= RESULT_DISTANCE && !name && finding_is_signal(finding); i++)
        name = failed_case_at(excerpt, index + i);
    name = name ?: test_before(excerpt, index);
    if (!name)
        return;
    if (by_case && finding_is_test_check(finding) && !fails_outside_tests(finding))
        g_hash_table_insert(finding->fields, g_strdup("case"), g_strdup(name));
    g_hash_table_insert(finding->fields, g_strdup("test"), name);
}
