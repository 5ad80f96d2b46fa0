/* Shows base/log.h's messages on standard error: one live line of progress on a terminal, and
 * plain lines, now and then, in a pipe. */
#pragma once

void terminal_start(void);
void terminal_clear_progress(void);
