/* Bug: broadcast() posts to the quiet desk, but leave() may already have looked there for the last
 * time. The busy desk is shared too, harmlessly, and is used sooner after any stall. Shows as: a
 * deadlock, waiting for an answer that never comes. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

static atomic_int busy_desk, quiet_desk;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t answered, started;

static void *leave(void *data)
{
    sem_wait(&started);
    for (volatile int i = 0; i < 200000; i++)
        continue;
    pthread_mutex_lock(&lock);
    busy_desk++;
    if (quiet_desk)
        sem_post(&answered);
    pthread_mutex_unlock(&lock);
    return data;
}

static __attribute__((noipa)) void broadcast(void)
{
    pthread_mutex_lock(&lock);
    busy_desk++;
    for (volatile int i = 0; i < 20; i++)
        continue;
    quiet_desk = 1;
    pthread_mutex_unlock(&lock);
    sem_wait(&answered);
}

int main(void)
{
    pthread_t thread;
    sem_init(&answered, 0, 0);
    sem_init(&started, 0, 0);
    pthread_create(&thread, NULL, leave, NULL);
    sem_post(&started);
    broadcast();
    pthread_join(thread, NULL);
    return 0;
}
