/* A signal handler may send its thread to a Thumb function by that function's odd address, as Mono
 * does to abort a thread. A processor ignores the lowest bit on the way back. QEMU aborts. */
#include "guest.h"

#if defined(TARGET_ARM) && !defined(TARGET_AARCH64)
WRAP(do_sigreturn);
WRAP(do_rt_sigreturn);

long __wrap_do_sigreturn(CPUArchState *env)
{
    long result = __real_do_sigreturn(env);
    env->regs[15] &= ~1U;
    return result;
}

long __wrap_do_rt_sigreturn(CPUArchState *env)
{
    long result = __real_do_rt_sigreturn(env);
    env->regs[15] &= ~1U;
    return result;
}
#endif
