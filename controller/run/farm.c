#include "controller/run/farm.h"

#include "base/list.h"
#include "controller/app/background.h"
#include "controller/investigate/crosscheck.h"
#include "controller/maintenance/gc.h"
#include "controller/remote/slurm.h"
#include "controller/report/notify.h"
#include "controller/run/local_slots.h"
#include "controller/run/stall_settings.h"
#include "triage/log/scan.h"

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

Project *farm_load_project(const char *path, GError **error)
{
    g_autoptr(Project) project = project_load(path, error);
    g_auto(ChaosSettings) chaos = {0};
    g_auto(SlurmSettings) slurm = {0};
    StorageSettings storage;

    bool sound =
        project && check_formats(project, error) && chaos_settings_read(project, &chaos, error) &&
        crosscheck_check_settings(project, error) && notify_check_settings(project, error) &&
        storage_settings_read(project->document, &storage, error) &&
        slurm_settings_read(project, &slurm, error);
    return sound ? g_steal_pointer(&project) : NULL;
}

bool farm_swap_project(Farm *farm, Project **project, GError **error)
{
    Project *fresh = *project;
    g_clear_pointer(&farm->upkeep, background_stop);
    g_clear_pointer(&farm->builder, builder_free);
    *project = farm->project;
    farm->project = fresh;
    farm->upkeep = background_start(farm, TASKS_UPKEEP);
    if (fresh && fresh->build && !(farm->builder = builder_new(fresh, farm->state, error)))
        return false;
    farm_set_workers(farm, farm->workers);
    return true;
}

Micros farm_now(const Farm *farm)
{
    Micros now = clock_wall();
    return MAX(now, farm->opened);
}

void farm_set_workers(Farm *farm, const RemoteBuildRunner *workers)
{
    farm->workers = workers;
    if (farm->builder)
        builder_set_remote_runner(farm->builder, workers);
}

bool farm_runs_here(const Farm *farm, EngineKind engine, Arch arch)
{
    return farm->options.jobs != 0 && local_slots_archs(engine) >> arch & 1;
}

Farm *farm_open(const char *state, Project *project, const FarmOptions *options, Cancel *cancel,
                GError **error)
{
    g_autoptr(Project) owned = project;
    g_autoptr(Farm) farm = g_new0(Farm, 1);

    farm->state = g_strdup(state);
    farm->options = *options;
    farm->cancel = cancel;
    farm->opened = clock_wall();
    if (!(farm->store = store_open(farm->state, STORE_CREATE, error)) ||
        !(farm->activity = activity_start(farm->state, error)) ||
        !farm_swap_project(farm, &owned, error))
        return NULL;
    farm->scratch = activity_folder(farm->activity);
    farm->loop = loop_new(farm->store, options->jobs, farm->scratch);
    return g_steal_pointer(&farm);
}

void farm_close(Farm *farm)
{
    if (!farm)
        return;
    g_clear_pointer(&farm->upkeep, background_stop);
    g_clear_pointer(&farm->loop, loop_free);
    g_clear_pointer(&farm->builder, builder_free);
    g_clear_pointer(&farm->project, project_free);
    g_clear_pointer(&farm->activity, activity_end);
    store_close(farm->store);
    g_free(farm->state);
    g_free(farm);
}

bool farm_uses_chaos(const Farm *farm)
{
    return farm->options.chaos;
}
