/* Finds in a log where its threads could have met in another order.
 *
 * If one thread uses a word and another uses it later, and either writes, then a switch just before
 * the first use lets the second come first. Locks are such words too, so this covers two locked
 * sections and the order of locks. Each switch is tried once for each *key*, which names the
 * instruction and the calls that led to it, and in the deeper ways where the other threads stand.
 */
#pragma once

#include "workers/plugin/scout/accesses.h"
#include "workers/plugin/scout/leads.h"

void meetings_start(void);

/* Adds leads that extend PATH, which LOG is of. Gives the novelty of what followed its last switch.
 */
float meetings_find(const AccessLog *log, const Path *path);
