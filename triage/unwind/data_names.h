/* Names the data that an instruction uses. */
#pragma once

#include "triage/unwind/binary.h"

/* "queue.slots[3]", for the static variable at ADDRESS; NULL if there is none. Its type is sought
 * in the compilation unit of CODE, an instruction that uses it. */
char *data_name_of_variable(Binary *binary, uint64_t address, uint64_t code);

/* "Thread.frame", if the instruction at CODE goes through a register that DWARF says points to a
 * struct. Otherwise NULL. */
char *data_name_of_field(Binary *binary, uint64_t code);
