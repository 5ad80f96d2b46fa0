/* A process's epoll descriptors, across a snapshot. */
#pragma once

#include <stdbool.h>

/* Notes what each one watches and has to report. False if some cannot be made again. */
bool epolls_save(void);
/* In a try, whose descriptors are in place: fills its new, empty ones. */
bool epolls_restore(void);
