/* The shell scripts of images/data/scripts/, which drive Debian's tools. */
#pragma once

#include "base/cancel.h"

/* Runs NAME.sh in FOLDER. Its progress is shown after LABEL, which also starts its error. */
bool script_run(const char *name, const char *const *arguments, const char *folder,
                const char *label, Cancel *cancel, GError **error);
