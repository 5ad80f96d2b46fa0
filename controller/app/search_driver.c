#include "controller/app/search_driver.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "controller/app/app.h"
#include "controller/app/background.h"

typedef struct {
    Farm *farm;
    SearchSpec spec;
    Summary *summary;
    char *pinned_commit;    /* Keeps a reload from moving a bounded search to a newer commit. */
    BackgroundTasks *tasks; /* NULL in a hunt. */

    const char *path;             /* Of farm.toml; NULL in a hunt. */
    struct timespec loaded_mtime; /* Of the version that was last read. */
    struct timespec seen_mtime;   /* At the last check. */
    Project *changed; /* The project to go on with, when the runs under way have ended. */
} SearchDriver;

static struct timespec mtime_of(const char *path)
{
    struct stat status = {0};
    return path && stat(path, &status) == 0 ? status.st_mtim : (struct timespec){0};
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static void refuse_change(const GError *error)
{
    log_notice("The changed farm.toml is refused, and the old one goes on: %s", error->message);
}

/* The file is read only once two checks in a row find it unchanged, since an editor may still be
 * writing. */
static Project *load_if_changed(SearchDriver *driver)
{
    struct timespec mtime = mtime_of(driver->path);
    bool settled = same_time(mtime, driver->seen_mtime);
    driver->seen_mtime = mtime;
    if (!settled || same_time(mtime, driver->loaded_mtime))
        return NULL;
    driver->loaded_mtime = mtime;

    g_autoptr(GError) error = NULL;
    g_autoptr(Project) project = app_load_project(driver->path, &error);
    g_autoptr(GArray) variants =
        project ? matrix_variants(project, &driver->spec.filter, &error) : NULL;
    if (!variants) {
        refuse_change(error);
        return NULL;
    }
    log_notice("farm.toml has changed: it takes effect when the runs under way have ended");
    return g_steal_pointer(&project);
}

static bool project_has_changed(void *data)
{
    SearchDriver *driver = data;
    if (!driver->changed)
        driver->changed = load_if_changed(driver);
    return driver->changed != NULL;
}

static void wake_tasks(void *data)
{
    const SearchDriver *driver = data;
    if (driver->tasks)
        background_wake(driver->tasks);
}

static bool tasks_are_busy(void *data)
{
    const SearchDriver *driver = data;
    return driver->tasks && background_is_busy(driver->tasks);
}

static bool search_present_project(SearchDriver *driver, GError **error)
{
    g_autoptr(Search) search = search_new(driver->farm, &driver->spec, driver->summary, error);
    if (!search)
        return false;
    if (!driver->spec.revision)
        driver->spec.revision = driver->pinned_commit = g_strdup(search_pinned_commit(search));

    driver->tasks = driver->spec.hunt ? NULL : background_start(driver->farm, TASKS_FOLLOW_UP);
    bool ran = search_run(
        search, &(SearchHooks){wake_tasks, tasks_are_busy, project_has_changed, driver}, error);
    g_clear_pointer(&driver->tasks, background_stop);
    return ran;
}

/* Some mistakes show only once the changed project is tried, such as a branch that does not exist.
 * The search then goes back to the project before. */
static bool search_changed_project(SearchDriver *driver, GError **error)
{
    Farm *farm = driver->farm;
    g_autoptr(Project) other = g_steal_pointer(&driver->changed);
    g_autoptr(GError) cause = NULL;
    int64_t runs = driver->summary->counts.runs;

    if (app_swap_project(farm, &other, &cause) && search_present_project(driver, &cause))
        return true;
    if (cancel_is_set(farm->cancel) ||
        (driver->summary->counts.runs > runs && !error_is(cause, ERROR_USAGE))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    refuse_change(cause);
    return app_swap_project(farm, &other, error) && search_present_project(driver, error);
}

bool search_driver_run(Farm *farm, const SearchSpec *spec, Summary *summary, GError **error)
{
    g_autofree char *path = g_strdup(farm->project->path);
    SearchDriver driver = {.farm = farm, .spec = *spec, .summary = summary, .path = path};
    g_autoptr(GError) cause = NULL;

    driver.loaded_mtime = driver.seen_mtime = mtime_of(path);
    for (bool ran = search_present_project(&driver, &cause); ran && driver.changed;)
        ran = search_changed_project(&driver, &cause);
    g_clear_pointer(&driver.changed, project_free);
    g_free(driver.pinned_commit);

    if (!cause || cancel_is_set(farm->cancel))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
