/* The shared state is the kernel's: a descriptor is closed between its check and its use.
 * Shows as: assertion failure. -DFIXED writes under the lock. */
#include <fcntl.h>
#include <unistd.h>

#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int trace = -1;

static void *tracer(void *arg)
{
    for (int i = 0; i < 5; i++) {
        work(3000);
        pthread_mutex_lock(&lock);
        int fd = trace; /* window */
#ifndef FIXED
        pthread_mutex_unlock(&lock); /* window */
#endif
        ssize_t written = fd < 0 ? 1 : write(fd, "x", 1); /* window */
#ifdef FIXED
        pthread_mutex_unlock(&lock);
#endif
        assert(written == 1);
    }
    return arg;
}

int main(void)
{
    trace = open("/dev/null", O_WRONLY);
    pthread_t thread = spawn(tracer, NULL);
    work(40000);
    pthread_mutex_lock(&lock);
    close(trace);
    trace = -1;
    pthread_mutex_unlock(&lock);
    join(thread);
    return 0;
}
