/* A build command that another machine may run. */
#pragma once

#include "base/process.h"

typedef struct {
    const ProcessSpec *process; /* With a log. */
    const char *const *inputs;  /* The folders that it reads; its own folder is in one of them. */
    const char *out;            /* The folder that it fills. */
    const char *cache;          /* $FARM_BUILD_CACHE. A worker puts its own folder there. */
} RemoteBuild;

/* Has process_run()'s contract. */
typedef struct {
    bool (*run)(void *data, const RemoteBuild *remote_build, Cancel *cancel, ProcessResult *result,
                GError **error);
    void *data;
} RemoteBuildRunner;
