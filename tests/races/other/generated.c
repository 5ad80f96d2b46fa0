/* A lost update in code that is made at run time, as a JIT's is: it lies in no file, and at another
 * address in each run. Shows as: assertion failure. -DFIXED holds a lock around it. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../more/work.h"

typedef void Add(volatile int *total, int amount);

/* The linker gives the bounds of a section by these names. */
extern const char __start_pattern[], __stop_pattern[]; // NOLINT(*-reserved-identifier,cert-dcl*)

static __attribute__((section("pattern"), used)) void add_pattern(volatile int *total, int amount)
{
    *total += amount;
}

static Add *add;
static volatile int total;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static Add *generate(void)
{
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char noise = 0;
    if (page == MAP_FAILED || getentropy(&noise, 1) != 0)
        exit(77);
    char *code = page + (size_t)noise * 8;
    size_t size = (size_t)(__stop_pattern - __start_pattern);

    memcpy(code, __start_pattern, size);
    __builtin___clear_cache(code, code + size);
    return (Add *)(code + ((const char *)add_pattern - __start_pattern));
}

static void *deposit(void *steps)
{
    work((int)(long)steps);
#ifdef FIXED
    pthread_mutex_lock(&lock);
    add(&total, 1);
    pthread_mutex_unlock(&lock);
#else
    add(&total, 1);
#endif
    return &lock;
}

int main(void)
{
    add = generate();
    pthread_t first = spawn(deposit, (void *)3000), second = spawn(deposit, (void *)9000);
    join(first);
    join(second);
    assert(total == 2);
    return 0;
}
