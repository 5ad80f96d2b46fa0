/* Every thread's stack, with names. */
#pragma once

#include "triage/unwind/address_space.h"

/* Sets EVIDENCE's threads, signal, core_cut_off and reason. Adds to MISSING the guest
 * path of each library on a stack whose file was not found. */
void stacks_read(const AddressSpace *space, Evidence *evidence, GStrvBuilder *missing);
