/* Keeps a number of workers alive as Slurm jobs. Slurm does the placing. */
#pragma once

#include "controller/run/farm.h"

/* The [slurm] section of farm.toml. */
typedef struct {
    char *partition;
    Micros time_limit; /* 0 for the partition's. */
    Micros poll;       /* The time between two calls of squeue. */
    int cpus;          /* For each worker, which gets as many slots. */
    GStrv options;     /* For sbatch. */
    GStrv worker_options;
    char *controller; /* The URL by which nodes reach us; NULL for the one that we listen at. */
    char *program;    /* Where nodes have farm; NULL for where it is here. */
    char *folder;     /* One that nodes share with us; NULL for the cache. */
} SlurmSettings;

bool slurm_settings_read(const Project *project, SlurmSettings *settings, GError **error);
void slurm_settings_clear(SlurmSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmSettings, slurm_settings_clear)

typedef struct Slurm Slurm;

/* Cancels the jobs that a killed run of this farm left, and submits the first. A submit limit
 * is no error: the rest are submitted when there is room. */
Slurm *slurm_start(Farm *farm, int workers, const char *url, GError **error);

/* Cancels its jobs. */
void slurm_stop(Slurm *slurm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slurm, slurm_stop)
