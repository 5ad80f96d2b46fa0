/* Order violation: the logger uses a sink that main sets only after starting it.
 * Shows as: null dereference. -DFIXED sets the sink first. */
#include "work.h"

static atomic_uint lines;
static atomic_uint *_Atomic sink;

static void *logger(void *arg)
{
    work(60000);
    ++*sink; /* window */
    return arg;
}

int main(void)
{
#ifdef FIXED
    sink = &lines;
#endif
    pthread_t thread = spawn(logger, NULL); /* window */
    sink = &lines;                          /* window */
    work(20000);
    join(thread);
    return 0;
}
