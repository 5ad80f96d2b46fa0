/* How unusual a branch is among those that a scout has made. One that runs code which few others
 * do, or writes a value that few others do, is the one to branch from again. */
#pragma once

#include "workers/plugin/scout/accesses.h"

/* Counts LOG's accesses from POSITION on. Gives the rarest one's rarity in bits: N if it comes in
 * one branch of 2^N. A value counts for less than code. */
float novelty_add(const AccessLog *log, uint32_t position);

/* Whether the last log was the first to have ACCESS. */
bool novelty_is_new(const Access *access);
