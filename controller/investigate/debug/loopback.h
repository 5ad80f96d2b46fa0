/* Sockets for a debugger. A replay's memory may hold secrets, so only this user can connect. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"

/* These two give -1 on error. With 0 for *PORT, it is set to one that the system chooses. */
Fd loopback_listen(int *port, GError **error);
/* PATH must be in a private folder. */
Fd loopback_listen_at(const char *path, GError **error);

/* Waits for a connection. -1 if it is cancelled, or if UNTIL, which may be -1, becomes readable. */
Fd loopback_accept(Fd listener, Fd until, Cancel *cancel);
