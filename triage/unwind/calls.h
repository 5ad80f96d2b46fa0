/* Reads just enough machine code to tell a return address from any other word on a stack. */
#pragma once

#include "triage/unwind/address_space.h"

/* Whether the instruction before PC is a call. TARGET, which may be NULL, is set to where it goes,
 * or to 0 if it goes through a pointer. */
bool calls_precede(const AddressSpace *space, uint64_t pc, uint64_t *target);

/* Whether a call to TARGET could have led to ADDRESS with no frame in between. */
bool calls_may_reach(const AddressSpace *space, uint64_t target, uint64_t address);

/* Whether PC, which was returned to unless INTERRUPTED, is where a signal handler returns. */
bool calls_is_trampoline(const AddressSpace *space, uint64_t pc, bool interrupted);

/* Whether a frame could return to PC, as far as can be told. */
bool calls_may_return_to(const AddressSpace *space, uint64_t pc);
