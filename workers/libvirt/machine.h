/* One virtual machine, booted and ready to start agents. */
#pragma once

#include "workers/libvirt/domain.h"
#include "workers/libvirt/protocol.h"
#include "workers/sandbox/link.h"

typedef struct Machine Machine;

/* The command that installs what this host lacks to start one; NULL if it lacks nothing. */
char *machine_missing_packages(Arch arch, const char *uri);

/* Gets what one boots, which may mean a download. */
Kernel *machine_kernel(Arch arch, Cancel *cancel, GError **error);

/* Whether KVM is there for ARCH, and has not failed us since the host started. */
bool machine_may_use_kvm(Arch arch);

Machine *machine_start(const MachineSpec *spec, Cancel *cancel, GError **error);
void machine_stop(Machine *machine);

/* The stream to its init, and so to its agent. */
AgentLink *machine_link(const Machine *machine);

/* The share of the processor time that it has wanted since the last call that it got. */
double machine_share(Machine *machine);

/* The end of what its kernel has printed. */
char *machine_console(const Machine *machine);
