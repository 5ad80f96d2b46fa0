#include "controller/run/farm.h"

#include "workers/sandbox/host_features.h"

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
    return farm->options.jobs != 0 && (engine != ENGINE_NATIVE || host_runs_natively(arch));
}

bool farm_uses_chaos(const Farm *farm)
{
    return farm->options.chaos;
}
