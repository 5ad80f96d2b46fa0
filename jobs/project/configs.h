/* Turns names into Configs: the user's [config.NAME] tables, the presets, and any of them joined
 * with _. Thread-safe. */
#pragma once

#include "jobs/project/cell.h"
#include "jobs/project/presets.h"

typedef struct Configs Configs;

/* OWN is farm.toml's [config] table, or NULL. Checks each config in it. */
Configs *configs_new(const Presets *presets, const Toml *own, GError **error);
void configs_free(Configs *configs);

/* NAME is in any case. The result lives as long as CONFIGS. */
const Config *configs_get(Configs *configs, const char *name, GError **error);

/* Replaces LIST with the Configs that KEY names, if TABLE has it. */
bool configs_read_list(Configs *configs, const Toml *table, const char *key, GPtrArray **list,
                       GError **error);
