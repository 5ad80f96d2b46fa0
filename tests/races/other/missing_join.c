/* The main thread polls for the result and then takes the queue down, without joining the worker.
 * Lost time brings the failure on, but it is a real use after free. With an argument, the worker
 * notices by an assert. */
#include <stdlib.h>
#include <unistd.h>

#include "../more/work.h"

typedef struct {
    int users;
} Queue;

static Queue *volatile queue;
static atomic_int finished;

static void *worker(void *checks)
{
    finished = 1;
    Queue *mine = queue; /* window */
    assert(!checks || mine);
    mine->users--;
    return NULL;
}

int main(int argc, char **argv)
{
    Queue *made = queue = calloc(1, sizeof *made);

    spawn(worker, argc > 1 ? argv[1] : NULL);
    while (!finished)
        usleep(1000);
    usleep(30 * 1000);
    queue = NULL;
    free(made);
    usleep(30 * 1000);
    return 0;
}
