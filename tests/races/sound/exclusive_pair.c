/* Correct on ARM hardware: a store-exclusive fails if the word was written since its load-exclusive,
 * even with the same value. QEMU only compares values, so a stall in between would break it. The
 * other thread is far enough behind that nothing else does. */
#include "../more/work.h"

static atomic_uint head, version;

/* The version, as it was when the head was last written; or 0 to try again. */
static unsigned claim(void)
{
    unsigned value, seen, failed;
#ifdef __aarch64__
    __asm__ volatile("ldxr %w0, [%3]; ldr %w1, [%4]; cbz %w1, 1f; 1: stxr %w2, %w0, [%3]"
#else
    __asm__ volatile("ldrex %0, [%3]; ldr %1, [%4]; cmp %1, #0; beq 1f; 1: strex %2, %0, [%3]"
#endif
                     : "=&r"(value), "=&r"(seen), "=&r"(failed)
                     : "r"(&head), "r"(&version)
                     : "memory", "cc");
    return failed ? 0 : seen + 1;
}

static void *changer(void *arg)
{
    work(20000);
    head = 1;
    version++;
    head = 0;
    return arg;
}

int main(void)
{
    pthread_t thread = spawn(changer, NULL);
    while (!claim())
        continue;
    join(thread);
    return 0;
}
