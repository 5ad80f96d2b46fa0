#include "controller/app/app.h"

#include "base/list.h"
#include "controller/app/background.h"
#include "controller/investigate/crosscheck.h"
#include "controller/maintenance/gc.h"
#include "controller/remote/slurm.h"
#include "controller/report/night/final.h"
#include "controller/report/notify.h"
#include "controller/run/chaos_settings.h"
#include "controller/run/local_slots.h"
#include "controller/store/signature_upgrade.h"
#include "triage/log/scan.h"
#include "workers/remote/wire.h"

/* Every Farm is the first member of one of these. */
typedef struct {
    Farm farm;
    LocalSlots *local_slots; /* NULL with -j 0. */
    BackgroundTasks *upkeep;
} App;

static bool check_formats(const Project *project, GError **error)
{
    g_autoptr(GPtrArray) tables = NULL;
    if (!toml_tables(project->document, "format", &tables, error))
        return false;
    each_in (const Toml, table, tables) {
        g_autoptr(json_t) alone = json_pack("[o]", toml_to_json(table));
        g_autoptr(LogFormats) formats = log_formats_new(alone, error);
        if (!formats)
            return toml_locate(table, error);
    }
    return true;
}

Project *app_load_project(const char *path, GError **error)
{
    g_autoptr(Project) project = project_load(path, error);
    g_auto(ChaosSettings) chaos = {0};
    g_auto(SlurmSettings) slurm = {0};
    StorageSettings storage;

    bool valid =
        project && check_formats(project, error) && chaos_settings_read(project, &chaos, error) &&
        crosscheck_check_settings(project, error) && notify_check_settings(project, error) &&
        storage_settings_read(project->document, &storage, error) &&
        slurm_settings_read(project, &slurm, error);
    return valid ? g_steal_pointer(&project) : NULL;
}

bool app_swap_project(Farm *farm, Project **project, GError **error)
{
    App *app = (App *)farm;
    Project *fresh = *project;

    g_clear_pointer(&app->upkeep, background_stop);
    g_clear_pointer(&farm->builder, builder_free);
    *project = farm->project;
    farm->project = fresh;
    app->upkeep = background_start(farm, TASKS_UPKEEP);
    if (fresh && fresh->build && !(farm->builder = builder_new(fresh, farm->state, error)))
        return false;
    farm_set_workers(farm, farm->workers);
    return true;
}

/* A build can read the token, and so print it. Reading it here has it masked. */
static void mask_token(const char *state)
{
    g_autofree char *path = g_build_filename(state, "token", NULL);
    g_free(wire_read_token(path, NULL));
}

Farm *app_open_farm(const char *state, Project *project, const FarmOptions *options, Cancel *cancel,
                    GError **error)
{
    g_autoptr(Project) owned = project;
    App *app = g_new0(App, 1);
    g_autoptr(Farm) farm = &app->farm;

    mask_token(state);
    farm->state = g_strdup(state);
    farm->options = *options;
    farm->cancel = cancel;
    farm->opened = clock_wall();
    if (!(farm->store = store_open(farm->state, STORE_CREATE, error)) ||
        !store_upgrade_signatures(farm->store, error) || !night_end_killed(farm->store, error) ||
        !(farm->activity = activity_start(farm->state, error)))
        return NULL;
    farm->scratch = activity_folder(farm->activity);
    farm->loop = loop_new(farm->store);
    if (!app_swap_project(farm, &owned, error))
        return NULL;
    if (options->jobs != 0)
        app->local_slots = local_slots_start(farm);
    return g_steal_pointer(&farm);
}

void app_close_farm(Farm *farm)
{
    App *app = (App *)farm;
    if (!app)
        return;
    g_clear_pointer(&app->upkeep, background_stop);
    if (farm->loop)
        loop_close(farm->loop);
    g_clear_pointer(&app->local_slots, local_slots_stop);
    g_clear_pointer(&farm->loop, loop_free);
    g_clear_pointer(&farm->builder, builder_free);
    g_clear_pointer(&farm->project, project_free);
    g_clear_pointer(&farm->activity, activity_end);
    store_close(farm->store);
    g_free(farm->state);
    g_free(app);
}
