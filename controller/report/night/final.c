#include "controller/report/night/final.h"

#include "controller/report/night/read.h"
#include "controller/report/rates/review.h"
#include "controller/run/activity.h"
#include "controller/store/night_log.h"
#include "controller/store/nights.h"
#include "controller/store/trends.h"

/* The last review may take 1% of the night's length. */
static Micros review_time(Micros length)
{
    return MAX(length / 100, REVIEW_TIME);
}

/* Ends NIGHT with all that has happened since it started. */
static bool end_now(Store *store, const StoredNight *night, NightState state, bool hurry,
                    GError **error)
{
    Micros started = night->summary.started;
    Micros ended = state == NIGHT_KILLED ? night->last_run : MAX(clock_wall(), started);
    if (!rates_review_for(store, review_time(hurry ? 0 : ended - started), error))
        return false;
    g_autoptr(GArray) due = store_due_reviews(store, G_MAXINT64, error);
    g_autoptr(NightReport) report =
        due ? night_report_gather(store, (ReportSpan){started, UNTIL_NOW, UNTIL_NOW}, error) : NULL;
    if (!report || !night_report_read_tests(store, report, error))
        return false;
    report->night = night->summary.id;
    report->state = state;
    report->until = ended;
    report->unreviewed = due->len;
    return store_end_night(store, report, error);
}

/* A night that an earlier version ended has no report. Its times still tell which runs are its. */
static bool report_afterwards(Store *store, StoredNight *night, GError **error)
{
    const NightSummary *summary = &night->summary;
    Micros reviewed = summary->ended + review_time(summary->ended - summary->started) + SECOND;
    ReportSpan span = {summary->started, summary->ended,
                       MIN(reviewed, night->next_started ?: G_MAXINT64)};
    g_autoptr(NightReport) report = night_report_gather(store, span, error);
    if (!report || (!night->next_started && !night_report_read_tests(store, report, error)))
        return false;
    if (night->coverage) {
        night_coverage_free(report->coverage);
        report->coverage = g_steal_pointer(&night->coverage);
        g_free(report->headline);
        report->headline = night_report_headline(report);
    }
    report->night = summary->id;
    report->state = summary->state;
    return store_end_night(store, report, error);
}

bool night_finish(Store *store, NightId id, bool hurry, GError **error)
{
    g_autoptr(StoredNight) night = store_night(store, id, error);
    return night && end_now(store, night, NIGHT_FINISHED, hurry, error);
}

/* Gives the night a final report, unless it has one or is under way. */
static bool settle(Store *store, StoredNight *night, GError **error)
{
    if (night->summary.headline)
        return true;
    if (night->summary.state != NIGHT_RUNNING)
        return report_afterwards(store, night, error);
    return (night->activity && activity_is_alive(store_state(store), night->activity)) ||
           end_now(store, night, NIGHT_KILLED, false, error);
}

bool night_end_killed(Store *store, GError **error)
{
    g_autoptr(GArray) open = store_open_nights(store, error);
    for (guint i = 0; open && i < open->len; i++) {
        g_autoptr(StoredNight) night = store_night(store, g_array_index(open, NightId, i), error);
        if (!night || !settle(store, night, error))
            return false;
    }
    return open != NULL;
}

NightReport *night_report_read(Store *store, const char *project, NightId id, GError **error)
{
    g_autoptr(StoredNight) night = store_night(store, id, error);
    if (!night)
        return NULL;
    if (!night->summary.id)
        return night_report_since(store, project, 0, error);
    NightReport *report = NULL;
    if (!settle(store, night, error) ||
        !store_night_report(store, night->summary.id, &report, error))
        return NULL;
    if (!report) {
        report = night_report_gather(
            store, (ReportSpan){night->summary.started, UNTIL_NOW, UNTIL_NOW}, error);
        if (!report)
            return NULL;
        report->night = night->summary.id;
        report->state = NIGHT_RUNNING;
    }
    report->project = g_strdup(project);
    return report;
}
