/* The files that tell CMake and Meson how to build for an architecture, and how to run what they
 * have built, as they do for code generators and to list a program's test cases. */
#pragma once

#include "base/cancel.h"
#include "images/arch.h"

/* Whether COMMAND names one of the variables that cross_files_write() sets. */
bool cross_files_wanted(GStrv command);

/* Writes them in FOLDER, and names them in ENV. It may have to build the emulator. */
bool cross_files_write(const char *folder, Arch arch, GStrv *env, Cancel *cancel, GError **error);
