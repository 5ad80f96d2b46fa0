/* A correct use of the C library: blocks that one thread allocates and others free, and each of its
 * locks. With another malloc linked in, it tests that too. */
#include <semaphore.h>
#include <string.h>

#include "threads.h"

enum {
    BLOCKS = 120,
    SIZE = 1000,
    TAKERS = 2,
};

static char *blocks[BLOCKS];
static int taken, finished, table[2], settings;
static sem_t ready;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_taken = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void read_settings(void)
{
    settings = 1;
}

static void *make(void *unused)
{
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = memset(malloc(SIZE), i + 1, SIZE);
        sem_post(&ready);
        pthread_rwlock_wrlock(&table_lock);
        table[0] = table[1] = i;
        pthread_rwlock_unlock(&table_lock);
        if (i % 4 == 0)
            sched_yield();
    }
    pthread_mutex_lock(&mutex);
    while (finished < TAKERS)
        pthread_cond_wait(&all_taken, &mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void *take(void *unused)
{
    pthread_once(&once, read_settings);
    assert(settings);
    for (int left = BLOCKS / TAKERS; left > 0; left--) {
        sem_wait(&ready);
        pthread_spin_lock(&spin);
        int i = taken++;
        pthread_spin_unlock(&spin);
        assert(blocks[i][0] == i + 1 && blocks[i][SIZE - 1] == i + 1);
        free(blocks[i]);
        pthread_rwlock_rdlock(&table_lock);
        assert(table[0] == table[1]);
        pthread_rwlock_unlock(&table_lock);
    }
    pthread_mutex_lock(&mutex);
    finished++;
    pthread_cond_signal(&all_taken);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    sem_init(&ready, 0, 0);
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    run_threads(make, take, TAKERS);
    assert(taken == BLOCKS);
    return 0;
}
