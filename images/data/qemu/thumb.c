/* A signal handler may send its thread to a Thumb function by that function's odd address, as Mono
 * does to abort a thread. A processor ignores the lowest bit on the way back. QEMU aborts. */
#include <stdint.h>

#ifdef FARM_GUEST_ARM
/* How QEMU's CPUARMState starts. */
typedef struct {
    uint32_t general[15];
    uint32_t pc;
} Registers;

long __real_do_sigreturn(Registers *registers), __wrap_do_sigreturn(Registers *registers);
long __real_do_rt_sigreturn(Registers *registers), __wrap_do_rt_sigreturn(Registers *registers);

long __wrap_do_sigreturn(Registers *registers)
{
    long result = __real_do_sigreturn(registers);
    registers->pc &= ~1U;
    return result;
}

long __wrap_do_rt_sigreturn(Registers *registers)
{
    long result = __real_do_rt_sigreturn(registers);
    registers->pc &= ~1U;
    return result;
}
#endif
