/* QEMU makes a CPU for each guest thread, which for ARM takes longer than a short test does. A warm
 * run leaves out the parts that it has no use for. */
#include "guest.h"

#include "checkpoint.h"
#include "exact.h"
#include "warm.h"

WRAP(cpu_create);

CPUState *__wrap_cpu_create(const char *type)
{
    return checkpoint_reuse_cpu() ?: __real_cpu_create(type);
}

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
