/* A window in busy code meets an event that comes once: a reader indexes a table with a size from
 * before it shrank. Shows as: assertion failure. -DFIXED takes the size from the table. */
#include "work.h"

static const struct table {
    unsigned size;
} large = {64}, small = {8};
static const struct table *_Atomic table = &large;
static atomic_uint size = 64;
static atomic_int finished;

static void *reader(void *arg)
{
    for (int i = 0; i < 400 || !finished; i++) {
        work(60);
        unsigned last = size - 1;            /* window */
        const struct table *current = table; /* window */
#ifdef FIXED
        last = current->size - 1;
#endif
        assert(last < current->size);
    }
    return arg;
}

int main(void)
{
    pthread_t thread = spawn(reader, NULL);
    work(12000);
    size = small.size;
    table = &small;
    finished = 1;
    join(thread);
    return 0;
}
