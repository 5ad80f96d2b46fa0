#include "cli/night.h"

#include "base/files.h"
#include "base/log.h"
#include "controller/report/notify.h"
#include "controller/report/rates/review.h"
#include "controller/store/runs.h"
#include "web/folder.h"

bool night_begin(Night *night, Farm *farm, const char *folder, const char *fail_on, GError **error)
{
    *night = (Night){folder, fail_on != NULL, FAIL_ON_ANY, farm->opened, 0};
    /* A report that cannot be written should be found out now, and not in the morning. */
    return (!fail_on || fail_on_parse(fail_on, &night->fail_on, error)) &&
           (!folder || files_make_folder(folder, error)) && notify_start(farm, error) &&
           (night->id = store_begin_night(farm->store, night->started, error));
}

/* Takes TEXT, and fails if it is NULL. */
static bool write_file(const char *folder, const char *name, char *text, GError **error)
{
    g_autofree char *taken = text;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return taken && files_write(path, taken, strlen(taken), error);
}

bool night_write_report(Store *store, const json_t *digest, FailOn fail_on, const char *folder,
                        GError **error)
{
    return write_file(folder, "report.txt", night_report_text(digest), error) &&
           write_file(folder, "report.md", night_report_markdown(digest), error) &&
           write_file(folder, "report.json", json_to_text(digest), error) &&
           write_file(folder, "junit.xml", night_report_junit(store, digest, fail_on, error),
                      error) &&
           folder_write(store, digest, folder, error);
}

ExitStatus night_verdict(const json_t *digest, FailOn fail_on)
{
    g_autoptr(json_t) offenders = night_report_offenders(digest, fail_on);
    return json_object_size(offenders) ? EXIT_TEST_FAILED : EXIT_DONE;
}

/* A long night's verdict is worth a wait, but somebody who has said stop is not kept waiting. */
static Micros review_time(const Night *night, const Farm *farm)
{
    Micros length = cancel_is_set(farm->cancel) ? 0 : farm_now(farm) - night->started;
    return MAX(length / 100, REVIEW_TIME);
}

bool night_end(const Night *night, Farm *farm, ExitStatus *status, GError **error)
{
    Store *store = farm->store;
    g_autoptr(json_t) coverage = NULL;
    if (!store_flush(store, error) ||
        !(coverage = store_night_coverage(store, night->started, error)) ||
        !store_end_night(store, night->id, coverage, error) ||
        !rates_review_for(store, review_time(night, farm), error) || !notify_flush(farm, error))
        return false;
    if (!night->folder && !night->judged)
        return true;

    g_autoptr(json_t) digest = night_report_read(store, farm->project->name, night->started, error);
    if (!digest ||
        (night->folder && !night_write_report(store, digest, night->fail_on, night->folder, error)))
        return false;
    log_notice("%s%s%s", json_get_text(digest, "headline"),
               night->folder ? "; the report is in " : "", night->folder ?: "");
    if (night->judged && *status <= EXIT_TEST_FAILED)
        *status = night_verdict(digest, night->fail_on);
    return true;
}
