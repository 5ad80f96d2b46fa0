#include "cli/night.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "controller/report/night/final.h"
#include "controller/report/night/junit.h"
#include "controller/report/night/text.h"
#include "controller/report/notify.h"
#include "controller/store/night_log.h"
#include "controller/store/nights.h"
#include "controller/store/runs.h"
#include "web/folder.h"

bool night_begin(Night *night, Farm *farm, const char *folder, const char *fail_on, GError **error)
{
    *night = (Night){folder, fail_on != NULL, FAIL_ON_ANY, farm->opened, 0};
    g_autofree char *activity = g_path_get_basename(farm->scratch);
    /* A report that cannot be written should be found out now, and not in the morning. */
    return (!fail_on || fail_on_parse(fail_on, &night->fail_on, error)) &&
           (!folder || files_make_folder(folder, error)) && notify_start(farm, error) &&
           (night->id = store_begin_night(farm->store, night->started, activity, error));
}

/* Takes TEXT. */
static bool write_file(const char *folder, const char *name, char *text, GError **error)
{
    g_autofree char *taken = text;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_write(path, taken, strlen(taken), error);
}

/* An old night no longer has its tests, but its other files are still of use. */
static bool write_junit(Store *store, NightReport *report, FailOn fail_on, const char *folder,
                        GError **error)
{
    if (night_report_read_tests(store, report, error))
        return write_file(folder, "junit.xml", night_report_junit(report, fail_on), error);
    if (!error || !error_is(*error, ERROR_NOT_FOUND))
        return false;
    log_notice("%s", (*error)->message);
    g_clear_error(error);
    return true;
}

bool night_write_report(Store *store, NightReport *report, FailOn fail_on, const char *folder,
                        GError **error)
{
    g_autoptr(json_t) json = struct_to_json(&night_report_type, report);
    return write_file(folder, "report.txt", night_report_text(report), error) &&
           write_file(folder, "report.md", night_report_markdown(report), error) &&
           write_file(folder, "report.json", json_to_text(json), error) &&
           write_junit(store, report, fail_on, folder, error) &&
           folder_write(store, report, folder, error);
}

ExitStatus night_exit_status(const NightReport *report, FailOn fail_on)
{
    g_autoptr(GHashTable) failing = night_report_failing_clusters(report, fail_on);
    return g_hash_table_size(failing) ? EXIT_TEST_FAILED : EXIT_DONE;
}

bool night_end(const Night *night, Farm *farm, ExitStatus *status, GError **error)
{
    Store *store = farm->store;
    if (!store_flush(store, error) ||
        !night_finish(store, night->id, cancel_is_set(farm->cancel), error) ||
        !notify_flush(farm, error))
        return false;
    if (!night->folder && !night->has_fail_on)
        return true;

    g_autoptr(NightReport) report = night_report_read(store, farm->project->name, night->id, error);
    if (!report ||
        (night->folder && !night_write_report(store, report, night->fail_on, night->folder, error)))
        return false;
    log_notice("%s%s%s", report->headline, night->folder ? "; the report is in " : "",
               night->folder ?: "");
    if (night->has_fail_on && *status <= EXIT_TEST_FAILED)
        *status = night_exit_status(report, night->fail_on);
    /* Even if the broken build is marked as known, a night that ran no test is no pass. */
    return *status != EXIT_DONE || report->coverage->counts.passed ||
           store_night_ran_a_test(store, night->started) ||
           error_fail(error, "no run really tested anything");
}
