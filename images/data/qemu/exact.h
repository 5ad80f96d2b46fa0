/* What the files that serve exact runs (machine.h) share. */
#pragma once

#include "guest.h"

#include "machine.h"

/* threads.c */

/* True from just before an exact run's first instruction. */
extern bool exact_running;
/* Once the program is loaded. */
void exact_start(CPUState *cpu);
/* The guest's own pid, in an exact run. */
int exact_pid(void);

/* layout.c */

/* Before the program is loaded: chooses where it and its libraries go. */
void layout_prepare(void);
/* After that: does the same for its heap and anonymous memory. */
void layout_vary(const struct image_info *image);

/* signals.c */

void signals_start(void);
/* As do_sigaction(), but even while a signal is pending. */
bool signals_change_action(int guest_signal, const struct target_sigaction *action,
                           struct target_sigaction *old);
