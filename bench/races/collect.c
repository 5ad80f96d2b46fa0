/* A stress test for libgc: collections come all the time, while threads hold lists that only their
 * stacks refer to. */
#define GC_THREADS
#include <assert.h>
#include <gc/gc.h>
#include <stdlib.h>

enum {
    THREADS = 3,
    ROUNDS = 12000,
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
        Node *node = GC_MALLOC(sizeof *node);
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

static void *mutate(void *argument)
{
    for (long round = 0; round < ROUNDS; round++)
        descend(round * 1000 + (long)argument, (int)(round % 8));
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    GC_INIT();
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, mutate, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
