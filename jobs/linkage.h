/* What an ELF file asks of the dynamic loader. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GStrv needed;  /* The names of its libraries. */
    GStrv folders; /* Its RPATH and RUNPATH, with $ORIGIN filled in. */
} Linkage;

/* Of the host's file PATH, which the loader knows as LOADED_AS. Both lists are empty for a file
 * that is static, damaged or not ELF. */
Linkage linkage_read(const char *path, const char *loaded_as);

/* Whether PROGRAM has no run path, and a library that it needs is in its folder. Such a program is
 * meant to be started with LD_LIBRARY_PATH. */
bool linkage_needs_library_beside(const char *program);

/* Whether PATH is an ELF program, and not a library, an object or any other file. */
bool linkage_is_program(const char *path);

/* The dynamic loader that the program at PATH names; NULL if there is none. */
char *linkage_interpreter(const char *path);

/* Whether the file at PATH holds any of STRINGS, which may be NULL. */
bool linkage_holds_any(const char *path, GStrv strings);

void linkage_clear(Linkage *linkage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Linkage, linkage_clear)
