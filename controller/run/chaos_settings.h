/* The [chaos] section of farm.toml. */
#pragma once

#include "jobs/project/project.h"

typedef struct {
    double share; /* Of the search's runs that get stalls. */
    GStrv aim;    /* Modules, functions and lines; NULL for none. */
} ChaosSettings;

/* PROJECT may be NULL. */
bool chaos_settings_read(const Project *project, ChaosSettings *settings, GError **error);
void chaos_settings_clear(ChaosSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ChaosSettings, chaos_settings_clear)
