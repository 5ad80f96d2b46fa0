/* What unit tests share. */
#pragma once

#include <glib.h>

/* g_test_init(), with a fixed seed and a scratch folder that goes when the program ends. */
void support_init(int *argc, char ***argv);

/* A new, empty folder. */
char *support_folder(void);

/* Writes TEXT to FOLDER/NAME, making its parents, and returns the path. */
char *support_write(const char *folder, const char *name, const char *text);

/* The path of a file in the project's source tree. */
char *support_source(const char *relative);

/* Runs a shell script in FOLDER, asserts that it succeeded, and returns its trimmed output. */
char *support_shell(const char *folder, const char *format, ...) G_GNUC_PRINTF(2, 3);
