/* Expanding libc's compressed debug information takes ten times as long as all the rest of reading
 * a core, so large files are expanded once, into the user's cache. */
#pragma once

#include "triage/unwind/binary.h"

/* An ELF file with the debug sections of FILE that name code, expanded. NULL if FILE has no
 * compressed ones, or they are damaged. */
Elf *inflate_sections(const Binary *file);
