/* A correct program, whose threads change every kind of state that a scout must roll back, and
 * check it. Anything that one branch left behind for the next fails an assertion. */
#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    THREADS = 3,
    ROUNDS = 2,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int turns; /* Everything below holds this number, or depends on it. */
static int *mapping, *guarded, *discarded;
static char *code, *first_break;
static int file, pipe_ends[2], echo_ends[2], counter, reopened;

static void *map(void *at, int protection)
{
    void *memory =
        mmap(at, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    assert(memory != MAP_FAILED);
    return memory;
}

static void change_memory(void)
{
    int *fresh = map(NULL, PROT_READ | PROT_WRITE);
    assert(*mapping == turns && *fresh == 0);
    munmap(mapping, PAGE);
    *(mapping = fresh) = turns + 1;

    mprotect(guarded, PAGE, PROT_READ | PROT_WRITE);
    assert((*guarded)++ == turns);
    mprotect(guarded, PAGE, turns % 2 ? PROT_NONE : PROT_READ);

    assert(discarded[turns] == turns);
    if (turns % 2)
        madvise(discarded, PAGE, MADV_DONTNEED);
    else
        map(discarded, PROT_READ | PROT_WRITE);
    assert(discarded[turns] == 0);
    discarded[turns + 1] = turns + 1;

    char *grown = sbrk(PAGE);
    assert(grown == first_break + (size_t)turns * PAGE && grown[PAGE - 1]++ == 0);
}

/* A function that returns VALUE. */
static void compile(uint32_t value)
{
#if defined(__aarch64__)
    const uint32_t words[] = {0x52800000 | value << 5, 0xd65f03c0};
#elif defined(__arm__)
    const uint32_t words[] = {0xe3a00000 | value, 0xe12fff1e};
#else
    const uint32_t words[] = {0xb8 | value << 8, 0x9090c300};
#endif
    memcpy(code, words, sizeof words);
    __builtin___clear_cache(code, code + sizeof words);
}

static void change_descriptors(void)
{
    struct stat status;
    int next = turns + 1, got = -1;
    eventfd_t count = 0;

    assert(fstat(file, &status) == 0 && status.st_size == (off_t)(turns * sizeof next));
    assert(lseek(file, 0, SEEK_CUR) == status.st_size);
    assert(write(file, &next, sizeof next) == sizeof next);
    assert(read(pipe_ends[0], &got, sizeof got) == sizeof got && got == turns);
    assert(write(pipe_ends[1], &next, sizeof next) == sizeof next);
    assert(eventfd_read(counter, &count) == 0 && count == (eventfd_t)next);
    eventfd_write(counter, next + 1);

    int fresh = open("/proc/self/cwd/rolled_back.data", O_RDONLY);
    assert(fresh >= 0 && lseek(reopened, 0, SEEK_CUR) == turns && close(reopened) == 0);
    lseek(reopened = fresh, next, SEEK_SET);
}

static void *do_nothing(void *argument)
{
    return argument;
}

static void *take_turns(void *argument)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t helper;
        pthread_create(&helper, NULL, do_nothing, NULL);
        pthread_mutex_lock(&lock);
        change_memory();
        change_descriptors();
        assert(((int (*)(void))code)() == turns);
        assert(signal(SIGUSR1, turns % 2 ? SIG_DFL : SIG_IGN) == (turns % 2 ? SIG_IGN : SIG_DFL));
        compile(++turns);
        pthread_mutex_unlock(&lock);
        pthread_join(helper, NULL);
    }
    return argument;
}

/* It waits in a call for which QEMU has allocated memory, and finishes that in every branch. */
static void *await_end(void *argument)
{
    char byte = 0;
    assert(readv(echo_ends[0], &(struct iovec){&byte, 1}, 1) == 1 && byte == '.');
    return argument;
}

int main(void)
{
    pthread_t threads[THREADS], waiter;

    mapping = map(NULL, PROT_READ | PROT_WRITE);
    guarded = map(NULL, PROT_NONE);
    discarded = map(NULL, PROT_READ | PROT_WRITE);
    code = map(NULL, PROT_READ | PROT_WRITE | PROT_EXEC);
    compile(0);
    file = open("rolled_back.data", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    reopened = open("rolled_back.data", O_RDONLY);
    counter = eventfd(1, 0);
    assert(pipe(pipe_ends) == 0 && pipe(echo_ends) == 0);
    assert(write(pipe_ends[1], &turns, sizeof turns) == sizeof turns);

    pthread_create(&waiter, NULL, await_end, NULL);
    usleep(1000);
    first_break = sbrk(0);
    fsync(dup(file)); /* It cannot be undone, so the next checkpoint finds the waiter waiting. */
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, take_turns, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert(write(echo_ends[1], ".", 1) == 1);
    pthread_join(waiter, NULL);
    return turns != THREADS * ROUNDS;
}
