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

/* Whether it has UndefinedBehaviorSanitizer. This reads the whole file. */
bool sanitizer_checks_undefined(const char *path);
