/* Two things that the stall plugin needs and QEMU's plugin interface lacks. */
#include "guest.h"

_Noreturn void farm_restart_instruction(uintptr_t host_pc);
void farm_translate_again(void);

/* Leaves the translated code at HOST_PC as a fault would, but with nothing to report. QEMU delivers
 * signals only between blocks, so without this a handler could never run within one. */
_Noreturn void farm_restart_instruction(uintptr_t host_pc)
{
    cpu_loop_exit_restore(current_cpu, host_pc);
}

static void flush(CPUState *cpu, run_on_cpu_data data)
{
    (void)data;
    tb_flush(cpu);
}

/* Unlike qemu_plugin_reset(), it leaves the callbacks in place for threads in system calls. */
void farm_translate_again(void)
{
    async_safe_run_on_cpu(current_cpu, flush, RUN_ON_CPU_NULL);
}
