/* Ubuntu, from 24.04, gives a program no capabilities in a user namespace unless an AppArmor
 * profile allows it. The sandbox's agent is the only program of ours that makes one. */
#pragma once

#include <stdbool.h>

bool apparmor_restricts_namespaces(void);

/* The name and the text of a profile for this installation's agent. It needs AppArmor 4. Each
 * installation has a name of its own, so that a checkout's profile does not replace the package's.
 */
char *apparmor_profile_name(void);
char *apparmor_profile(void);
