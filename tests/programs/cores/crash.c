/* crash WAY: dies in that way on a second thread, while the first waits for it. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME static __attribute__((noinline, noclone, used))

int library_entry(volatile int *place);

static volatile int sink;
static volatile int *volatile nowhere;

FRAME int fault(void)
{
    return library_entry(nowhere) + 1;
}

FRAME int aborts(void)
{
    assert(nowhere); // NOLINT(bugprone-signal-handler)
    return 1;
}

FRAME void on_signal(int number)
{
    sink = aborts() + number;
}

FRAME void on_signal_with_info(int number, siginfo_t *info, void *context)
{
    sink = aborts() + number + (info == context);
}

FRAME int handled(void)
{
    signal(SIGSEGV, on_signal);
    return fault() + 1;
}

FRAME int raised(void)
{
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    struct sigaction action = {.sa_sigaction = on_signal_with_info,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &action, NULL);
    return raise(SIGUSR1) + 1;
}

FRAME int null_call(void)
{
    int (*volatile function)(void) = NULL;
    return function() + 1;
}

FRAME int wild_call(void)
{
    int (*volatile function)(void) = (int (*)(void))0x41414140;
    signal(SIGSEGV, on_signal);
    return function() + 1;
}

/* Functions that call their argument: one keeps a frame pointer, and one wrecks it. */
#if defined(__x86_64__)
static const char framed[] = "\x55\x48\x89\xe5\x48\x83\xec\x40\xff\xd7";
static const char frameless[] = "\x55\x31\xed\x48\x81\xec\x00\x02\x00\x00\xff\xd7";
#elif defined(__i386__)
static const char framed[] = "\x55\x89\xe5\x83\xec\x48\xff\x55\x08";
static const char frameless[] = "\x8b\x44\x24\x04\x55\x31\xed\x81\xec\x08\x02\x00\x00\xff\xd0";
#elif defined(__aarch64__)
static const uint32_t framed[] = {0xa9bc7bfd, 0x910003fd, 0xd63f0000};
static const uint32_t frameless[] = {0xa9bf7bfd, 0xd280001d, 0xd10803ff, 0xd63f0000};
#else
static const uint32_t framed[] = {0xe92d4800, 0xe1a0b00d, 0xe24dd040, 0xe12fff30};
static const uint32_t frameless[] = {0xe92d4010, 0xe24ddc02, 0xe12fff30};
#endif

FRAME int run_generated(const void *code, size_t size)
{
    char name[64];
    char *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
    memcpy(page, code, size);
    __builtin___clear_cache(page, page + size);

    /* This leaves old return addresses on the stack, for a careless scan to find. */
    snprintf(name, sizeof name, "perf-%d.map", getpid());
    FILE *map = fopen(name, "w");
    fprintf(map, "%lx 40 stale\n0x%lx 40 Script::hot loop\r\n", (long)page, (long)page);
    fclose(map);
    return ((int (*)(int (*)(void)))page)(fault) + 1;
}

FRAME int generated(void)
{
    return run_generated(framed, sizeof framed) + 1;
}

FRAME int generated_frameless(void)
{
    return run_generated(frameless, sizeof frameless) + 1;
}

FRAME int overflow(void)
{
    volatile char room[200];
    room[0] = (char)sink;
    return sink < 0 ? 0 : overflow() + room[0];
}

FRAME int copies(void)
{
    static char from[64];
    volatile size_t size = 40;
    memcpy((void *)nowhere, from, size);
    return sink;
}

FRAME int opened(void)
{
    int (*entry)(volatile int *) = dlsym(dlopen("./libopened.so", RTLD_NOW), "library_entry");
    return entry(nowhere) + 1;
}

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

FRAME void *worker(void *way)
{
    static const struct {
        const char *name;
        int (*die)(void);
    } ways[] = {
        {"fault", fault},         {"abort", aborts},
        {"handled", handled},     {"raised", raised},
        {"null", null_call},      {"wild", wild_call},
        {"generated", generated}, {"frameless", generated_frameless},
        {"overflow", overflow},   {"opened", opened},
        {"copy", copies},
    };
    pthread_mutex_lock(&gate);
    usleep(20000);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(ways[i].name, way) == 0)
            sink = ways[i].die();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_mutex_lock(&gate);
    pthread_create(&thread, &small, worker, argv[argc - 1]);
    pthread_mutex_unlock(&gate);
    return pthread_join(thread, NULL) + 1;
}
