/* Brings the machine up. A failure is told to the console and the host, and is the machine's end.
 */
#pragma once

#include "workers/agent/channel.h"
#include "workers/libvirt/protocol.h"

/* Mounts the kernel's filesystems, loads the drivers, and opens the port as CHANNEL_FD. */
void boot_start(void);

/* Does what a VM_SETUP says. */
VmSetup boot_set_up(const Message *message);
