/* The plugin's part in debugging a run (workers/stalls/debug_protocol.h). Each of these does
 * nothing in a run that is not being debugged. */
#pragma once

#include "workers/plugin/plugin.h"

/* As a process starts: puts the debugger between QEMU and the rest of the plugin. */
void debug_start(void);
/* After all other instrumentation, so that a thread is held before it hits a breakpoint. */
void debug_instrument(const Block *block);
/* The current thread is about to be held. */
void debug_hold(void);
/* Nothing more will be executed. */
void debug_stuck(void);
