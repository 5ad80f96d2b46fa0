#include "controller/report/night/night_report.h"

#include <math.h>

#include "base/error.h"
#include "base/json_items.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/model/rates/analysis.h"
#include "controller/store/nights.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"
#include "controller/store/views.h"

/* A quarantined test is fit to return when its clean runs put its rate below 1%, with 95%
 * confidence, and chance is unlikely to have given them at its old rate. */
static const int64_t clean_runs_to_return = 300;
static const double chance_to_return = 0.01;

const NightSection night_sections[] = {
    {"new", "New"},   {"worse", "Worse"}, {"culprits", "Culprits"},
    {"gone", "Gone"}, {"known", "Known"}, {0},
};

bool fail_on_parse(const char *text, FailOn *fail_on, GError **error)
{
    static const char *const names[] = {"never", "new", "worse", "any"};
    int index = text_index(text, names, G_N_ELEMENTS(names));
    if (index < 0)
        return error_usage(error, "--fail-on takes any, worse, new or never, not '%s'", text);
    *fail_on = index;
    return true;
}

static json_t *describe_sightings(const json_t *cluster)
{
    int64_t count = json_get_int(cluster, "count");
    int64_t others = json_get_int(cluster, "tests") - 1;
    g_auto(GStrv) archs = json_to_strv(json_object_get(cluster, "archs"));
    g_autofree char *arch_list = g_strjoinv(", ", archs);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s failure%s in %s", units_count(count).text, text_plural(count),
                    json_get_text(cluster, "test"));
    if (others)
        g_string_append_printf(text, " and %s other test%s", units_count(others).text,
                               text_plural(others));
    g_string_append_printf(text, ", on %s", arch_list);
    if (json_get_bool(cluster, "quarantined"))
        g_string_append(text, "; quarantined");
    if (json_get_text(cluster, "ticket"))
        g_string_append_printf(text, "; %s", json_get_text(cluster, "ticket"));
    return json_text(text->str);
}

/* Puts the alerts in their sections, and gives the worse ones by cluster id. */
static json_t *sort_alerts(json_t *digest, const json_t *alerts)
{
    json_t *worse = json_object();
    each_item (alert, alerts) {
        const char *kind = json_get_text(alert, "news");
        const char *id = json_get_text(alert, "id");
        const char *section = g_str_equal(kind, "culprit") ? "culprits"
                              : g_str_equal(kind, "gone")  ? "gone"
                                                           : "worse";
        if (g_str_equal(kind, "new") ||
            (g_str_equal(section, "worse") && json_object_get(worse, id)))
            continue;
        if (g_str_equal(section, "worse"))
            json_object_set(worse, id, (json_t *)alert);
        json_array_append(json_object_get(digest, section), (json_t *)alert);
    }
    return worse;
}

static void sort_clusters(json_t *digest, json_t *clusters, const json_t *worse)
{
    size_t i;
    json_t *cluster;
    json_array_foreach (clusters, i, cluster) {
        bool is_new = json_get_bool(cluster, "new");
        json_t *alert = json_object_get(worse, json_get_text(cluster, "id"));
        json_object_del(cluster, "new");
        json_put(cluster, "text", describe_sightings(cluster));
        json_put(cluster, "news", json_string(is_new ? "new" : json_get_text(cluster, "state")));
        if (alert)
            json_object_update_missing(alert, cluster);
        if ((is_new || !alert) && !g_str_equal(json_get_text(cluster, "state"), "ignored"))
            json_array_append(json_object_get(digest, is_new ? "new" : "known"), cluster);
    }
}

static json_t *judge_quarantined(Store *store, const char *test, GError **error)
{
    g_auto(RateQuery) query = {0};
    rate_query_for_test(&query, test);
    g_autoptr(RateSamples) samples = store_rate_samples(store, &query, error);
    if (!samples)
        return NULL;
    int64_t plain_runs = 0;
    bool failed = false;
    rate_samples_each (sample, samples) {
        plain_runs += sample->stalls ? 0 : sample->runs;
        failed |= sample->hits > 0;
    }
    Silence silence = analysis_silence(samples);
    int64_t clean = failed ? silence.runs : plain_runs;
    bool fit =
        clean >= clean_runs_to_return && (!failed || silence.log_chance <= log(chance_to_return));
    g_autofree char *evidence =
        !failed
            ? g_strdup_printf("no failure in %s run%s", units_count(clean).text, text_plural(clean))
        : clean ? silence_text(&silence)
                : g_strdup("it failed on the latest commit and day");
    g_autofree char *text = g_strconcat(fit ? "fit to return: " : "not yet: ", evidence, NULL);
    return json_pack("{so sb ss}", "test", json_text(test), "fit", fit, "text", text);
}

static json_t *read_quarantine(Store *store, GError **error)
{
    g_auto(GStrv) tests = store_quarantined_tests(store, error);
    g_autoptr(json_t) verdicts = json_array();
    for (char **test = tests; test && *test; test++) {
        json_t *verdict = judge_quarantined(store, *test, error);
        if (!verdict)
            return NULL;
        json_array_insert_new(
            verdicts, json_get_bool(verdict, "fit") ? 0 : json_array_size(verdicts), verdict);
    }
    return tests ? g_steal_pointer(&verdicts) : NULL;
}

static json_t *make_headline(const json_t *digest)
{
    if (!json_get_int(digest, "passed") && !json_get_int(digest, "failed"))
        return json_string("nothing was tested");
    size_t culprits = json_array_size(json_object_get(digest, "culprits"));
    return json_sprintf("%zu new, %zu worse, %zu gone, %zu known, %zu culprit%s",
                        json_array_size(json_object_get(digest, "new")),
                        json_array_size(json_object_get(digest, "worse")),
                        json_array_size(json_object_get(digest, "gone")),
                        json_array_size(json_object_get(digest, "known")), culprits,
                        text_plural((gint64)culprits));
}

/* The span of time, and what was run in it. */
static json_t *read_span(Store *store, Micros since, GError **error)
{
    if (since > clock_wall()) {
        g_autofree char *when = clock_format(since);
        error_usage(error, "cannot report since %s UTC, which is in the future", when);
        return NULL;
    }
    g_autoptr(json_t) night =
        since == NIGHT_LAST_RUN ? store_last_night(store, error) : json_object();
    if (!night)
        return NULL;
    since =
        since == NIGHT_LAST_RUN ? json_get_int(night, "started") : store_night_start(store, since);
    json_t *kept = json_object_get(night, "coverage");
    json_t *span =
        json_is_object(kept) ? json_incref(kept) : store_night_coverage(store, since, error);
    json_put(span, "since", json_integer(since));
    json_put(span, "until", json_integer(json_get_int(night, "ended") ?: clock_wall()));
    return span;
}

json_t *night_report_read(Store *store, const char *project, Micros since, GError **error)
{
    g_autoptr(json_t) digest = read_span(store, since, error);
    since = json_get_int(digest, "since");
    g_autoptr(json_t) clusters = digest ? store_night_clusters(store, since, error) : NULL;
    g_autoptr(json_t) news = clusters ? store_view_news(store, since, G_MAXINT, error) : NULL;
    g_autoptr(GPtrArray) flagged = news ? store_flagged_workers(store, error) : NULL;
    if (!flagged || !json_put(digest, "quarantine", read_quarantine(store, error)))
        return NULL;
    json_put(digest, "flagged_workers", struct_list_to_json(&flagged_worker_type, flagged));

    for (const NightSection *section = night_sections; section->key; section++)
        json_put(digest, section->key, json_array());
    g_autoptr(json_t) worse = sort_alerts(digest, json_object_get(news, "items"));
    sort_clusters(digest, clusters, worse);
    json_put(digest, "project", json_text(project));
    json_put(digest, "headline", make_headline(digest));
    return g_steal_pointer(&digest);
}

json_t *night_report_offenders(const json_t *digest, FailOn fail_on)
{
    static const char *const sections[] = {
        [FAIL_ON_NEW] = "new", [FAIL_ON_WORSE] = "worse", [FAIL_ON_ANY] = "known"};
    json_t *offenders = json_object();
    for (FailOn level = FAIL_ON_NEW; level <= fail_on; level++)
        each_item (item, json_object_get(digest, sections[level]))
            if (!json_get_bool(item, "quarantined"))
                json_object_set(offenders, json_get_text(item, "id"), (json_t *)item);
    return offenders;
}

char *night_report_totals(const json_t *digest)
{
    int64_t runs = json_get_int(digest, "runs");
    int64_t skipped = json_get_int(digest, "skipped");
    int64_t faults = json_get_int(digest, "infra_errors");
    g_autofree char *since = clock_format(json_get_int(digest, "since"));
    g_autofree char *until = clock_format(json_get_int(digest, "until"));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s run%s", units_count(runs).text, text_plural(runs));
    if (json_get_int(digest, "since"))
        g_string_append_printf(text, " from %s to %s UTC", since, until);
    g_string_append_printf(text, ": %s passed, %s failed",
                           units_count(json_get_int(digest, "passed")).text,
                           units_count(json_get_int(digest, "failed")).text);
    if (skipped)
        g_string_append_printf(text, ", %s skipped", units_count(skipped).text);
    if (faults)
        g_string_append_printf(text, ", %s infra error%s", units_count(faults).text,
                               text_plural(faults));
    return g_string_free(text, false);
}
