/* Is it the emulator? Retries a cluster on a second engine: natively where that can be done, and
 * otherwise in a virtual machine. store_cross_check_result() gives the verdict. */
#pragma once

#include "controller/run/farm.h"

typedef struct {
    Micros time;
    int64_t runs;             /* On the second engine. */
    const EngineKind *engine; /* NULL to choose. */
} CrossCheckBudget;

/* Adds to what is known of CLUSTER. Fails if there is no second engine to be had. */
bool crosscheck_cluster(Farm *farm, ClusterId cluster, const CrossCheckBudget *budget,
                        Cancel *cancel, GError **error);

/* Checks each new cluster once, as farm.toml's [crosscheck] allows. */
bool crosscheck_task(Farm *farm, Cancel *cancel, GError **error);

/* Refuses mistakes in [crosscheck]. */
bool crosscheck_check_settings(const Project *project, GError **error);
