/* For ARM: a load-exclusive and its store-exclusive, with another load and a branch between them.
 */
#include "../more/work.h"

unsigned claim(unsigned *word); /* 0 if it succeeded. */

__asm__(".text; .balign 4; .global claim; .type claim, %function\n"
#ifdef __aarch64__
        "claim: nop; ldxr w1, [x0]; ldr w2, [x0, #4]; b 1f; 1: mov x3, x0; stxr w0, w1, [x3]; ret\n"
#else
        ".thumb_func\n"
        "claim: nop.w; ldrex r1, [r0]; ldr.w r2, [r0, #4]; b.w 1f; 1: mov.w r3, r0\n"
        "strex r0, r1, [r3]; bx lr\n"
#endif
        ".size claim, . - claim");

static void *claimer(void *arg)
{
    while (claim(arg) != 0)
        continue;
    return NULL;
}

int main(void)
{
    static unsigned words[2];
    join(spawn(claimer, words));
    return 0;
}
