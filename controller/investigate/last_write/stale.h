/* Pointers that were good once: their memory has since been freed, unmapped or reused. Each of
 * these gives false, and adds no write to the search, if that is not certain. */
#pragma once

#include "controller/investigate/last_write/flow.h"

/* USE is a fault. */
bool stale_explain_unmapped(WriteSearch *search, PointerUse use);

/* The word of BAD was read through the pointer of USE, and *WRITE is its last write. With true,
 * it takes that. */
bool stale_explain_overwritten(WriteSearch *search, PointerUse use, const Holder *bad,
                               LastWrite **write);
