/* QEMU's own environment, which the guest reads as /proc/self/environ. Sanitizers take their
 * options from there, and stop at the first empty string. */
#pragma once

/* Moves the variables end to end again, after a warm start has shortened some of them. */
void environment_close_gaps(void);
