/* Tells whether a file is the one that a process had loaded, since another build's names would look
 * right and be wrong. */
#pragma once

#include "triage/unwind/binary.h"
#include "triage/unwind/corefile.h"

/* Whether what CORE holds agrees with BINARY being loaded at BIAS. */
bool match_binary(const CoreFile *core, const Binary *binary, uint64_t bias);

/* The same for the main program, whose BIAS this finds. */
bool match_program(const CoreFile *core, const Binary *binary, uint64_t *bias);
