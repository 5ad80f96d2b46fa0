/* Runs a build's shell script so that no error in it is hidden. `sh -e` alone goes on after a
 * failure on the left of &&, or on the left of a pipe. */
#pragma once

#include <glib.h>

/* The command that runs SCRIPT. */
GStrv build_script_command(const char *script);
