/* A stress test for libgc: collections come all the time, while threads hold lists that only their
 * stacks refer to. */
#include <assert.h>
#include <pthread.h>
#include <stddef.h>

/* As gc.h has them; it is there only while the benchmark runs. */
void GC_init(void);
void *GC_malloc(size_t size);
void *GC_do_blocking(void *(*function)(void *), void *data);
int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                      void *(*function)(void *), void *data);
int GC_pthread_join(pthread_t thread, void **result);

#ifndef ROUNDS
#define ROUNDS 18000
#endif

enum {
    THREADS = 3,
    ROUNDS_BETWEEN_CALLS = 1500,
    LENGTH = 40,
};

typedef struct Node Node;
struct Node {
    Node *next;
    long value;
};

static Node *make_list(long first)
{
    Node *list = NULL;
    for (long i = 0; i < LENGTH; i++) {
        Node *node = GC_malloc(sizeof *node);
        *node = (Node){list, first + i};
        list = node;
    }
    return list;
}

/* Goes deeper with each list, so that a stale stack pointer hides some. */
static __attribute__((noinline)) void descend(long first, int depth)
{
    Node *volatile frame[256] = {make_list(first)};
    if (depth > 0)
        descend(first + LENGTH, depth - 1);
    long expected = first + LENGTH;
    for (const Node *node = frame[0]; node; node = node->next)
        assert(node->value == --expected);
    assert(expected == first);
}

static void *call_out(void *argument)
{
    return argument;
}

static void *mutate(void *argument)
{
    for (long round = 1; round < ROUNDS; round++) {
        if (round % ROUNDS_BETWEEN_CALLS == 0)
            GC_do_blocking(call_out, NULL);
        descend(round * 1000 + (long)argument, (int)(round % 8));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    GC_init();
    for (long i = 0; i < THREADS; i++)
        GC_pthread_create(&threads[i], NULL, mutate, (void *)i);
    for (int i = 0; i < THREADS; i++)
        GC_pthread_join(threads[i], NULL);
    return 0;
}
