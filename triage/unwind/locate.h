/* Finds the code of functions and source lines. */
#pragma once

#include "triage/unwind/binary.h"

/* As symbols_locate(), in addresses. */
GPtrArray *locate_code(Binary *binary, const char *const *names);
