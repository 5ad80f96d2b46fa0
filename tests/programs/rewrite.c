/* Compiles functions that differ only near their end, one over another and in several pages, as a
 * JIT compiler does. Fails if a call runs any but the latest. The argument varies them. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    PAGES = 3,
    PADDING = 64, /* Bytes of no-ops at a function's start. */
    VERSIONS = 50,
};

/* A function that returns VALUE, which is below 256. */
static void compile(char *code, uint32_t value)
{
#if defined(__aarch64__)
    const uint32_t nop = 0xd503201f, end[] = {0x52800000 | value << 5, 0xd65f03c0};
#elif defined(__arm__)
    const uint32_t nop = 0xe1a00000, end[] = {0xe3a00000 | value, 0xe12fff1e};
#else
    const uint32_t nop = 0x90909090, end[] = {0xb8 | value << 8, 0x9090c300};
#endif
    for (size_t at = 0; at < PADDING; at += sizeof nop)
        memcpy(code + at, &nop, sizeof nop);
    memcpy(code + PADDING, end, sizeof end);
    __builtin___clear_cache(code, code + PADDING + sizeof end);
}

static void *check(void *seed)
{
    char *pages = mmap(NULL, (size_t)PAGES * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (uint32_t round = 0; round < 4 * VERSIONS; round++) {
        char *code = pages + (size_t)(round % PAGES) * PAGE;
        uint32_t value = round % VERSIONS + 30 * (uint32_t)strtol(seed, NULL, 10);
        compile(code, value);
        for (int call = 0; call < 3; call++)
            if (((uint32_t(*)(void))code)() != value) {
                printf("stale code in round %u\n", round);
                exit(1);
            }
    }
    munmap(pages, (size_t)PAGES * PAGE);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t other;
    if (argc != 2)
        return 2;
    check(argv[1]);
    pthread_create(&other, NULL, check, argv[1]);
    check(argv[1]);
    return pthread_join(other, NULL);
}
