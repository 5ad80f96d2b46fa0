#include "controller/model/night.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

const char *night_state_name(NightState state)
{
    static const char *const names[NIGHT_STATE_COUNT] = {"running", "finished", "killed"};
    return names[state];
}

STRUCT_TYPE(NightSummary, night_summary, FIELD(NightSummary, id, .as_id = true),
            FIELD(NightSummary, started), FIELD(NightSummary, ended, .null_if_zero = true),
            ENUM_FIELD(NightSummary, state, night_state_name, NIGHT_STATE_COUNT),
            FIELD(NightSummary, headline), FIELD(NightSummary, runs));

STRUCT_TYPE(UntestedGroup, untested_group, FIELD(UntestedGroup, reason),
            FIELD(UntestedGroup, count), FIELD(UntestedGroup, cells));

STRUCT_TYPE(NightCoverage, night_coverage,
            STRUCT_FIELD(NightCoverage, counts, RunCounts, run_counts_type, .flat = true),
            LIST_FIELD(NightCoverage, untested, untested_group_type));

STRUCT_TYPE(NightTest, night_test, FIELD(NightTest, test), FIELD(NightTest, runs),
            FIELD(NightTest, seconds), FIELD(NightTest, quarantined), FIELD(NightTest, untested),
            FIELD(NightTest, clusters));

STRUCT_TYPE(QuarantinedTest, quarantined_test, FIELD(QuarantinedTest, test),
            FIELD(QuarantinedTest, fit), FIELD(QuarantinedTest, text));

STRUCT_TYPE(NightReport, night_report,
            STRUCT_FIELD(NightReport, coverage, NightCoverage, night_coverage_type, .flat = true),
            FIELD(NightReport, night, .as_id = true, .null_if_zero = true),
            ENUM_FIELD(NightReport, state, night_state_name, NIGHT_STATE_COUNT),
            FIELD(NightReport, unreviewed), FIELD(NightReport, since), FIELD(NightReport, until),
            LIST_FIELD(NightReport, quarantine, quarantined_test_type),
            LIST_FIELD(NightReport, flagged_workers, flagged_worker_type),
            LIST_FIELD(NightReport, sections[NIGHT_NEW], news_item_type, .key = "new"),
            LIST_FIELD(NightReport, sections[NIGHT_WORSE], news_item_type, .key = "worse"),
            LIST_FIELD(NightReport, sections[NIGHT_CULPRITS], news_item_type, .key = "culprits"),
            LIST_FIELD(NightReport, sections[NIGHT_GONE], news_item_type, .key = "gone"),
            LIST_FIELD(NightReport, sections[NIGHT_KNOWN], news_item_type, .key = "known"),
            FIELD(NightReport, project), FIELD(NightReport, headline),
            LIST_FIELD(NightReport, tests, night_test_type, .hidden = true));

const char *night_section_title(NightSection section)
{
    static const char *const titles[NIGHT_SECTION_COUNT] = {"New", "Worse", "Culprits", "Gone",
                                                            "Known"};
    return titles[section];
}

bool night_report_tested_anything(const NightReport *report)
{
    return report->coverage->counts.passed || report->coverage->counts.failed;
}

char *night_report_headline(const NightReport *report)
{
    if (!night_report_tested_anything(report))
        return g_strdup("nothing was tested");
    GPtrArray *const *sections = report->sections;
    return g_strdup_printf(
        "%u new, %u worse, %u gone, %u known, %u culprit%s", sections[NIGHT_NEW]->len,
        sections[NIGHT_WORSE]->len, sections[NIGHT_GONE]->len, sections[NIGHT_KNOWN]->len,
        sections[NIGHT_CULPRITS]->len, text_plural(sections[NIGHT_CULPRITS]->len));
}

bool fail_on_parse(const char *text, FailOn *fail_on, GError **error)
{
    static const char *const names[] = {"never", "new", "worse", "any"};
    int index = text_index(text, names, G_N_ELEMENTS(names));
    if (index < 0)
        return error_usage(error, "--fail-on takes any, worse, new or never, not '%s'", text);
    *fail_on = index;
    return true;
}

/* Whether ITEM, of any section, is a failure to build. */
static bool night_item_is_build(const NewsItem *item)
{
    return item->failures && g_strcmp0(item->failures->test, BUILD_TEST) == 0;
}

GHashTable *night_report_failing_clusters(const NightReport *report, FailOn fail_on)
{
    static const NightSection added_by[] = {
        [FAIL_ON_NEW] = NIGHT_NEW, [FAIL_ON_WORSE] = NIGHT_WORSE, [FAIL_ON_ANY] = NIGHT_KNOWN};
    GHashTable *failing = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (FailOn level = FAIL_ON_NEW; fail_on != FAIL_ON_NEVER && level <= FAIL_ON_ANY; level++) {
        each_in (NewsItem, item, report->sections[added_by[level]]) {
            bool chosen = level <= fail_on ||
                          (night_item_is_build(item) && item->failures->state == CLUSTER_OPEN);
            if (chosen && (!item->failures || !item->failures->quarantined))
                g_hash_table_insert(failing, &item->id, item);
        }
    }
    return failing;
}
