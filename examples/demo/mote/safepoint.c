/* Threads stop for the collector of their own accord: at the end of each turn of a loop, and
 * wherever they wait. */
#include <stdatomic.h>

#include "mote.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_stopped = PTHREAD_COND_INITIALIZER;
static pthread_cond_t resumed = PTHREAD_COND_INITIALIZER;
static atomic_bool stopping;
static int managed_threads;

void enter_managed(void)
{
    pthread_mutex_lock(&lock);
    while (stopping)
        pthread_cond_wait(&resumed, &lock);
    managed_threads++;
    pthread_mutex_unlock(&lock);
}

void leave_managed(void)
{
    pthread_mutex_lock(&lock);
    if (--managed_threads == 0)
        pthread_cond_signal(&all_stopped);
    pthread_mutex_unlock(&lock);
}

void safepoint_poll(void)
{
    if (stopping) {
        leave_managed();
        enter_managed();
    }
}

void stop_world(void)
{
    leave_managed();
    pthread_mutex_lock(&lock);
    while (stopping)
        pthread_cond_wait(&resumed, &lock);
    stopping = true;
    while (managed_threads > 0)
        pthread_cond_wait(&all_stopped, &lock);
    pthread_mutex_unlock(&lock);
}

void resume_world(void)
{
    pthread_mutex_lock(&lock);
    stopping = false;
    managed_threads++;
    pthread_cond_broadcast(&resumed);
    pthread_mutex_unlock(&lock);
}

void managed_wait(pthread_cond_t *condition, pthread_mutex_t *held)
{
    leave_managed();
    pthread_cond_wait(condition, held);
    /* A thread that the collector is waiting for may need this lock. */
    pthread_mutex_unlock(held);
    enter_managed();
    pthread_mutex_lock(held);
}
