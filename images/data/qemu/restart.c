/* QEMU delivers a guest's signals only between translated blocks, so a handler could never run
 * between two instructions of one block. The stall plugin calls this to let one in. */
#include <stdint.h>

extern __thread void *current_cpu;
_Noreturn void cpu_loop_exit_restore(void *cpu, uintptr_t host_pc);
_Noreturn void farm_restart_instruction(uintptr_t host_pc);

/* Leaves the translated code at HOST_PC as a fault would, but with nothing to report. */
_Noreturn void farm_restart_instruction(uintptr_t host_pc)
{
    cpu_loop_exit_restore(current_cpu, host_pc);
}
