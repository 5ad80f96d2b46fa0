/* Makes the code that QEMU puts around every block cheaper. */
#include "guest.h"

#include "tcg/tcg-op-common.h"

WRAP(tcg_gen_st16_i32);
WRAP(tcg_gen_st8_i32);

#define OFFSET_FROM_ENV(member)                                                                    \
    ((tcg_target_long)offsetof(ArchCPU, parent_obj.member) -                                       \
     (tcg_target_long)offsetof(ArchCPU, env))

/* A counted block reads a 32-bit word, and writes back the half that counts instructions. The next
 * block's read must then wait for that write to reach the cache, which takes longer than most
 * blocks do. So the whole word is written. Its other half asks the thread to stop; if a signal
 * handler sets that in between, the thread stops when the count next runs out, within 65,535
 * instructions. */
void __wrap_tcg_gen_st16_i32(TCGv_i32 value, TCGv_ptr base, tcg_target_long offset)
{
    if (base == tcg_env && offset == OFFSET_FROM_ENV(neg.icount_decr.u16.low))
        tcg_gen_st_i32(value, base, OFFSET_FROM_ENV(neg.icount_decr.u32));
    else
        __real_tcg_gen_st16_i32(value, base, offset);
}

/* Only the system emulators read this flag. */
void __wrap_tcg_gen_st8_i32(TCGv_i32 value, TCGv_ptr base, tcg_target_long offset)
{
    if (base != tcg_env || offset != OFFSET_FROM_ENV(neg.can_do_io))
        __real_tcg_gen_st8_i32(value, base, offset);
}
