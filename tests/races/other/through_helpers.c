/* Bug: consume() reads `ready` twice, and a key's destructor clears it. Every access is inside an
 * atomics helper, and neither thread's stack has the function that it was started in: one made a
 * tail call, and the other has returned. With an argument, the consumer starts long before the
 * race. Shows as: an assert. */
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>

static int ready = 1;
static pthread_key_t key;
static sem_t consumed, started;

static inline int word_atomic_load(int *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static inline void word_atomic_store(int *word, int value)
{
    __atomic_store_n(word, value, __ATOMIC_SEQ_CST);
}

static __attribute__((noipa)) void *consume(void *result)
{
    sem_post(&started);
    if (word_atomic_load(&ready))
        assert(word_atomic_load(&ready));
    sem_post(&consumed);
    return result;
}

static void *consumer(void *data)
{
    return consume(data);
}

static void *late_consumer(void *data)
{
    for (volatile int i = 0; i < 4000000; i++)
        continue;
    consume(data);
    return NULL;
}

static void retire(void *unused)
{
    (void)unused;
    word_atomic_store(&ready, 0);
    sem_wait(&consumed);
}

static void *owner(void *data)
{
    pthread_setspecific(key, &key);
    sem_wait(&started);
    return data;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    (void)argv;
    sem_init(&consumed, 0, 0);
    sem_init(&started, 0, 0);
    pthread_key_create(&key, retire);
    pthread_create(&threads[0], NULL, argc > 1 ? late_consumer : consumer, NULL);
    pthread_create(&threads[1], NULL, owner, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
