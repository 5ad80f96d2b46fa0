#include "controller/store/night_log.h"

#include "base/error.h"
#include "controller/store/txn.h"

enum {
    NIGHTS_WITH_TESTS = 10
};

#define SUMMARY_COLUMNS                                                                            \
    "id, started, ended, headline, runs,"                                                          \
    " iif(killed, 'killed', iif(ended IS NULL, 'running', 'finished')) AS state"

STRUCT_TYPE(StoredNight, stored_night,
            STRUCT_FIELD(StoredNight, summary, NightSummary, night_summary_type, .flat = true),
            FIELD(StoredNight, activity), FIELD(StoredNight, last_run),
            FIELD(StoredNight, next_started),
            STRUCT_FIELD(StoredNight, coverage, NightCoverage, night_coverage_type));

STRUCT_TYPE(NightList, night_list, LIST_FIELD(NightList, nights, night_summary_type),
            FIELD(NightList, total));

NightId store_begin_night(Store *store, Micros started, const char *activity, GError **error)
{
    Txn *txn = txn_write(store);
    NightId night =
        txn_int(txn, "INSERT INTO nights (started, activity) VALUES (?, ?) RETURNING id", started,
                activity);
    return txn_end(txn, error) ? night : 0;
}

bool store_end_night(Store *store, const NightReport *report, GError **error)
{
    g_autoptr(json_t) report_json = struct_to_json(&night_report_type, report);
    g_autoptr(json_t) tests_json = struct_list_to_json(&night_test_type, report->tests);
    g_autofree char *text = json_dumps(report_json, JSON_COMPACT);
    g_autofree char *tests = report->tests ? json_dumps(tests_json, JSON_COMPACT) : NULL;
    Txn *txn = txn_write(store);
    if (txn_run(txn, "INSERT OR IGNORE INTO night_reports VALUES (?, ?, ?)", report->night, text,
                tests))
        txn_run(txn,
                "UPDATE nights SET ended = ?, killed = ?, headline = ?, runs = ?, coverage = NULL "
                "WHERE id = ?",
                report->until, report->state == NIGHT_KILLED, report->headline,
                report->coverage->counts.runs, report->night);
    txn_run(txn, "UPDATE night_reports SET tests = NULL WHERE night_id = ?",
            report->night - NIGHTS_WITH_TESTS);
    return txn_end(txn, error);
}

StoredNight *store_night(Store *store, NightId night, GError **error)
{
    Txn *txn = txn_read(store);
    StoredNight *found =
        txn_struct(txn, &stored_night_type,
                   "SELECT " SUMMARY_COLUMNS ", activity, coverage,"
                   " max(started, ifnull((SELECT max(finished) FROM runs), 0)) AS last_run,"
                   " (SELECT started FROM nights later WHERE later.id > nights.id ORDER BY id "
                   "LIMIT 1) AS next_started"
                   " FROM nights WHERE id = iif(?1, ?1, (SELECT max(id) FROM nights))",
                   night);
    if (!found && night)
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_NOT_FOUND,
                                  "there is no night %" G_GINT64_FORMAT
                                  "; `farm report --list` lists them",
                                  night));
    return txn_end_with_struct(txn, &stored_night_type, found ?: g_new0(StoredNight, 1), error);
}

GArray *store_open_nights(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(GArray) nights =
        txn_ints(txn, "SELECT id FROM nights WHERE headline IS NULL"
                      " AND (ended IS NULL OR id = (SELECT max(id) FROM nights)) ORDER BY id");
    return txn_end(txn, error) ? g_steal_pointer(&nights) : NULL;
}

bool store_night_report(Store *store, NightId night, NightReport **report, GError **error)
{
    Txn *txn = txn_read(store);
    *report = NULL;
    for (Rows *row = txn_rows(txn, "SELECT report FROM night_reports WHERE night_id = ?", night);
         rows_next(row);)
        *report = rows_parse_struct(row, 0, &night_report_type);
    return txn_end(txn, error);
}

GPtrArray *store_night_report_tests(Store *store, NightId night, GError **error)
{
    g_autoptr(json_t) json = NULL;
    Txn *txn = txn_read(store);
    for (Rows *row = txn_rows(txn, "SELECT tests FROM night_reports WHERE night_id = ?", night);
         rows_next(row);)
        json = rows_parse(row, 0);
    if (!txn_end(txn, error))
        return NULL;
    if (json)
        return struct_list_from_json(&night_test_type, json, error);
    error_format(
        error, ERROR_NOT_FOUND,
        "JUnit needs a night's list of tests, which is no longer kept for night %" G_GINT64_FORMAT,
        night);
    return NULL;
}

NightList *store_list_nights(Store *store, int64_t offset, int64_t limit, GError **error)
{
    Txn *txn = txn_read(store);
    NightList *list = g_new(NightList, 1);
    list->nights = txn_structs(
        txn, &night_summary_type,
        "SELECT " SUMMARY_COLUMNS " FROM nights ORDER BY id DESC LIMIT ? OFFSET ?", limit, offset);
    list->total = txn_int(txn, "SELECT count(*) FROM nights");
    return txn_end_with_struct(txn, &night_list_type, list, error);
}
