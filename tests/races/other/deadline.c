/* No race: it only gives its worker too little time. */
#include <semaphore.h>
#include <time.h>

#include "../more/work.h"

enum {
    NANOSECONDS = 60 * 1000 * 1000,
    SECOND = 1000 * 1000 * 1000,
};

static sem_t asked, answered;
static atomic_int answer;

static void *worker(void *arg)
{
    sem_wait(&asked);
    answer = 42;
    sem_post(&answered);
    return arg;
}

int main(void)
{
    struct timespec deadline;

    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_t thread = spawn(worker, NULL);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + NANOSECONDS) / SECOND;
    deadline.tv_nsec = (deadline.tv_nsec + NANOSECONDS) % SECOND;
    sem_post(&asked);
    int in_time = sem_timedwait(&answered, &deadline) == 0;
    assert(in_time && answer == 42);
    join(thread);
    return 0;
}
