/* How the lower layers speak to the user. They go through GLib's log; cli/ decides how it looks. */
#pragma once

#include <glib.h>

/* A line worth keeping, on standard error. */
#define log_notice(...) g_log("farm", G_LOG_LEVEL_MESSAGE, __VA_ARGS__)

/* What is going on now. Each replaces the last on a terminal; a pipe gets one now and then. */
#define log_progress(...) g_log("farm", G_LOG_LEVEL_INFO, __VA_ARGS__)
