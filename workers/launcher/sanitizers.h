/* Finds the sanitizer that a program was built with, since each needs something of the emulator. */
#pragma once

#include <stdbool.h>

typedef enum {
    SANITIZER_NONE, /* Or one that works as it is, such as UndefinedBehaviorSanitizer. */
    SANITIZER_ADDRESS,
    SANITIZER_THREAD,
    SANITIZER_LEAK,
} Sanitizer;

/* PATH is an ELF file. PRELOAD is the value of LD_PRELOAD, or NULL. */
Sanitizer sanitizer_of_program(const char *path, const char *preload);

/* Whether it has any sanitizer while ERRORS, a path to its standard error, is /dev/null. */
bool sanitizer_loses_reports(const char *path, const char *preload, const char *errors);

/* Such a program gets this file, in its TMPDIR, as its standard error. The files that a run writes
 * are searched for reports. The sanitizers' own log_path would not do: `env -i` drops it, and it
 * takes reports away from the death tests that read them. */
#define SANITIZER_ERRORS_NAME "discarded-stderr"
#define SANITIZER_ERRORS_FLAGS (O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW)
