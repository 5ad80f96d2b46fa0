/* What an ELF file asks of the dynamic loader. */
#pragma once

#include <glib.h>

typedef struct {
    GStrv needed;  /* The names of its libraries. */
    GStrv folders; /* Its RPATH and RUNPATH, with $ORIGIN filled in. */
} Linkage;

/* Both lists are empty for a file that is static, damaged or not ELF. */
Linkage linkage_read(const char *path);

void linkage_clear(Linkage *linkage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Linkage, linkage_clear)
