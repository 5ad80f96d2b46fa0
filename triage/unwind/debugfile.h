/* Finds a binary's debug information, on this host alone. */
#pragma once

#include "triage/unwind/binary.h"

/* Its separate debug file, by build ID or debug link, and of the same build. May be NULL. */
Binary *debugfile_find(Binary *binary);

/* Its own DWARF or its debug file's. May be NULL. */
Dwarf *debugfile_dwarf(Binary *binary);
