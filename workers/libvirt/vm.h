/* One virtual machine, booted and ready to start agents. */
#pragma once

#include "workers/libvirt/domain.h"
#include "workers/libvirt/protocol.h"
#include "workers/sandbox/agent_link.h"

typedef struct Vm Vm;

/* The command that installs what this host lacks to start a machine; NULL if it lacks nothing. */
char *vm_missing_packages(Arch arch, const char *uri);

/* Gets the kernel and initial files that a machine boots, which may mean a download. */
Kernel *vm_kernel(Arch arch, Cancel *cancel, GError **error);

/* Whether KVM is there for ARCH, and has not failed us since the host started. */
bool vm_may_use_kvm(Arch arch);

Vm *vm_start(const VmSpec *spec, Cancel *cancel, GError **error);
void vm_stop(Vm *vm);

/* The stream to its init, and so to its agent. */
AgentLink *vm_link(const Vm *vm);

/* The share of the processor time that it has wanted since the last call that it got. */
double vm_cpu_share(Vm *vm);

/* The end of what its kernel has printed. */
char *vm_console(const Vm *vm);
