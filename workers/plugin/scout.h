/* What the rest of the plugin tells a scout; scout/scout.c has the overview. Outside a scout these
 * do nothing. Within one, any of them may return after a rollback, or never. */
#pragma once

#include "images/data/qemu/machine.h"

struct Block;

extern bool scouting;

void scout_start(void);
void scout_instrument(const struct Block *block);

/* The count of the run's instructions at which it needs scout_before_running(); or NEVER. */
int64_t scout_next_stop(void);
/* The current thread has the turn, and is about to run guest code. */
void scout_before_running(void);

void scout_before_call(const GuestCall *call);
/* The current call tries FD again. */
void scout_before_retry(int fd);
void scout_after_call(const GuestCall *call, int64_t result);
void scout_read_output(const char *text, size_t size);
/* What comes next cannot be rolled back. */
void scout_before_lasting_step(void);

void scout_dying(int guest_signal);
/* The run can go no further. */
void scout_conclude(void);
