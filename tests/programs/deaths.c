/* deaths MODE...: crashes, or has children crash, in each of the ways named. Other arguments are
 * ignored. */
#include <assert.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int shared;
static volatile int *volatile nowhere;

__attribute__((noinline)) static void on_purpose(void)
{
    assert(!"on purpose");
}

__attribute__((noinline)) static void planted_assert(void)
{
    assert(shared == 42);
}

__attribute__((noinline)) static void planted_fault(void)
{
    *nowhere = 1;
}

__attribute__((noinline)) static void planted_overflow(void)
{
    volatile char *volatile block = malloc(8);
    block[8] = 1;
}

static void *planted_race(void *lock)
{
    if (lock)
        pthread_mutex_lock(lock);
    shared++;
    if (lock)
        pthread_mutex_unlock(lock);
    return NULL;
}

static void share(pthread_mutex_t *lock)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        pthread_create(&threads[i], NULL, planted_race, lock);
        usleep(20 * 1000);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void in_child(void (*work)(void))
{
    if (fork() == 0) {
        work();
        _exit(0);
    }
    wait(NULL);
}

static void act(const char *mode)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    volatile int largest = INT_MAX;
    if (!strcmp(mode, "assert"))
        planted_assert();
    if (!strcmp(mode, "fault"))
        planted_fault();
    if (!strcmp(mode, "overflow"))
        planted_overflow();
    if (!strcmp(mode, "undefined"))
        shared = largest + 1;
    if (!strcmp(mode, "leak"))
        for (int i = 0; i < 10; i++)
            nowhere = malloc(64);
    if (!strcmp(mode, "race") || !strcmp(mode, "locked"))
        share(*mode == 'l' ? &lock : NULL);
    if (!strcmp(mode, "death"))
        in_child(on_purpose);
    if (!strcmp(mode, "death-fault"))
        in_child(planted_fault);
    if (!strcmp(mode, "sometimes") && strtol(getenv("FARM_SEED"), NULL, 10) % 3 == 0)
        in_child(planted_assert);
    if (!strcmp(mode, "helper") && fork() == 0)
        execl("/bin/sh", "/bin/sh", "-c", "tool", NULL);
    wait(NULL);
    if (!strcmp(mode, "refuse"))
        exit(1);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        act(argv[i]);
    puts("done");
}
