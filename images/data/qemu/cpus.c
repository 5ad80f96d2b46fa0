/* The CPU that QEMU makes for each guest thread. */
#include "guest.h"

#include "checkpoint.h"
#include "exact.h"
#include "qemu/plugin.h"
#include "warm.h"

WRAP(cpu_create);
WRAP(qemu_plugin_vcpu_init_hook);
WRAP(qemu_plugin_vcpu_exit_hook);
WRAP(qemu_plugin_user_postfork);

CPUState *__wrap_cpu_create(const char *type)
{
    return checkpoint_reuse_cpu() ?: __real_cpu_create(type);
}

/* QEMU keeps a table of CPUs for plugins, by their numbers. After a fork it has those of the
 * parent's other threads too, and QEMU aborts when the child's next thread gets one of their
 * numbers. So the table stays empty without our plugin, and with it the child takes them out. */

void __wrap_qemu_plugin_vcpu_init_hook(CPUState *cpu)
{
    if (farm_kernel)
        __real_qemu_plugin_vcpu_init_hook(cpu);
}

void __wrap_qemu_plugin_vcpu_exit_hook(CPUState *cpu)
{
    if (farm_kernel)
        __real_qemu_plugin_vcpu_exit_hook(cpu);
}

void __wrap_qemu_plugin_user_postfork(bool is_child)
{
    __real_qemu_plugin_user_postfork(is_child);
    CPUState *cpu = NULL;
    CPU_FOREACH (cpu) {
        /* A CPU enters the table by a piece of work, when its thread first runs. */
        if (is_child && farm_kernel && cpu != thread_cpu && QSIMPLEQ_EMPTY(&cpu->work_list))
            __real_qemu_plugin_vcpu_exit_hook(cpu);
    }
}

/* For ARM, making a CPU takes longer than a short test does. A warm run leaves out the parts that
 * it has no use for. */
#ifdef TARGET_ARM
#include "target/arm/internals.h"

WRAP(init_cpreg_list);
WRAP(arm_cpu_register_gdb_regs_for_features);

/* The list is for migrating virtual machines. */
void __wrap_init_cpreg_list(ARMCPU *cpu)
{
    if (!getenv(HOOK_CACHE))
        __real_init_cpreg_list(cpu);
}

/* Only a debugger or a plugin reads registers by these descriptions. */
void __wrap_arm_cpu_register_gdb_regs_for_features(ARMCPU *cpu)
{
    if (!getenv(HOOK_CACHE) || farm_kernel)
        __real_arm_cpu_register_gdb_regs_for_features(cpu);
}
#endif
