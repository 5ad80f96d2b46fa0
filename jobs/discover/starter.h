/* Fits a starter's text to the project in a folder. */
#pragma once

#include <glib.h>

/* The starter that the files in FOLDER call for: "cmake", "meson", "go" and so on, or else "c". */
const char *starter_guess(const char *folder);

/* TEXT, the starter called NAME, with its @OPTIONS@ and @PACKAGES@ filled in. */
char *starter_fill(const char *name, const char *text, const char *folder);
