/* Two threads wake each other in turn. The loop ends only when the woken one runs before its waker
 * has asked again, which a real kernel soon brings about. */
#include <semaphore.h>

#include "../races/more/work.h"

static sem_t parked, resumed;
static atomic_int asked = 1, finished;

static void *obey(void *arg)
{
    while (asked) {
        sem_post(&parked);
        sem_wait(&resumed);
    }
    finished = 1;
    sem_post(&parked);
    return arg;
}

int main(void)
{
    sem_init(&parked, 0, 0);
    sem_init(&resumed, 0, 0);
    pthread_t thread = spawn(obey, NULL);

    while (!finished) {
        asked = 1;
        sem_wait(&parked);
        asked = 0;
        sem_post(&resumed);
    }
    join(thread);
    return 0;
}
