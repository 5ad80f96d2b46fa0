/* The files that are kept of a run, with links to them. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/runs.h"
#include "web/page.h"

typedef struct {
    char *name;
    int64_t size;
    ArtifactKind kind;
    char *url;
} RunFile;
DECLARE_STRUCT_TYPE(RunFile, run_file)

/* A RunFile for each of ARTIFACTS, which is what store_artifacts() gave for RUN. */
GPtrArray *run_files_new(RunId run, const GPtrArray *artifacts);

void run_files_show(Page *page, const GPtrArray *files);
