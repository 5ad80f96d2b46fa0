/* Clears a pointer in its first moments, and uses it after some two billion instructions. Meanwhile
 * two threads keep rewriting a heap of so many MiB, so that its snapshots share few pages. About
 * one instruction in seven is a store. Its arguments are the MiB and the rounds. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#define APART __attribute__((noipa))

typedef struct {
    uint64_t hash;
    uint64_t visits;
} Cell;

static long one = 1;
static long *volatile limit = &one;
static size_t cells;
static long rounds;

APART static uint64_t visit(Cell *cell, uint64_t hash)
{
    hash = (hash ^ hash >> 29 ^ cell->hash) * 0xbf58476d1ce4e5b9;
    cell->hash = hash;
    cell->visits += hash >> 63;
    return hash;
}

static void *work(void *unused)
{
    Cell *heap = calloc(cells, sizeof *heap);
    uint64_t hash = 1;

    for (long i = 0, at = 0; i < rounds; i++, at = at + 1 < (long)cells ? at + 1 : 0)
        hash = visit(&heap[at], hash);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 3)
        return 2;
    limit = NULL; /* clears */
    cells = ((size_t)atol(argv[1]) << 20) / 2 / sizeof(Cell);
    rounds = atol(argv[2]);
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    return (int)*limit;
}
