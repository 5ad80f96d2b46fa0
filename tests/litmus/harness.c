/* harness N: makes many trials of litmus test N, from the table that programs.py writes, and prints
 * each final state once. The threads last for all the trials, which makes these cheap. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_THREADS = 4,
    MOST_STATES = 4096,
    MOST_OBSERVED = 32,
};

typedef struct {
    uintptr_t *address; /* NULL at the end of a list. */
    uintptr_t value;
} Setting;

typedef struct {
    uintptr_t trials;
    void (*threads[MOST_THREADS])(void);
    const Setting *settings;
    const Setting *observed;
} Test;

extern const Test tests[];
extern char memory_start[], memory_end[]; /* The variables, and each thread's registers. */

static const Test *test;
static pthread_barrier_t barrier;
static uintptr_t states[MOST_STATES][MOST_OBSERVED];
static int state_count;

static void *run_thread(void *index)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        test->threads[(uintptr_t)index]();
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void note_state(void)
{
    uintptr_t *state = states[state_count];
    int count = 0;

    for (; test->observed[count].address; count++)
        state[count] = *test->observed[count].address;
    for (int i = 0; i < state_count; i++)
        if (memcmp(states[i], state, count * sizeof *state) == 0)
            return;
    for (int i = 0; i < count; i++)
        printf("%ju ", (uintmax_t)state[i]);
    printf("\n");
    state_count++;
}

int main(int argc, char **argv)
{
    uintptr_t count = 0;
    pthread_t thread;

    test = &tests[atoi(argv[argc - 1])];
    while (count < MOST_THREADS && test->threads[count])
        count++;
    pthread_barrier_init(&barrier, NULL, count);
    for (uintptr_t i = 1; i < count; i++)
        pthread_create(&thread, NULL, run_thread, (void *)i);
    for (uintptr_t trial = 0; trial < test->trials; trial++) {
        memset(memory_start, 0, memory_end - memory_start);
        for (const Setting *setting = test->settings; setting->address; setting++)
            *setting->address = setting->value;
        pthread_barrier_wait(&barrier);
        test->threads[0]();
        pthread_barrier_wait(&barrier);
        note_state();
    }
    return 3; /* Only a failure's output is kept. */
}
