/* Puts a Farm together and takes it apart: its store, its loop, this host's slots and the upkeep
 * that goes on in the background. */
#pragma once

#include "controller/run/farm.h"

/* project_load(), which also checks the sections that the controller reads. */
Project *app_load_project(const char *path, GError **error);

/* Opens the farm whose state is in STATE, an absolute path. Takes PROJECT, which may be NULL. */
Farm *app_open_farm(const char *state, Project *project, const FarmOptions *options, Cancel *cancel,
                    GError **error);
void app_close_farm(Farm *farm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Farm, app_close_farm)

/* Exchanges *PROJECT with the farm's project, which must not be in use. They stay exchanged even if
 * this fails. */
bool app_swap_project(Farm *farm, Project **project, GError **error);
