/* Bug: check() reads `ready` twice, and retire() clears it. They only run after a harmless race on
 * a statistic has lost an update, so a recipe needs a stall there too. Shows as: an assert. */
#include <assert.h>
#include <pthread.h>

static volatile int statistic, ready = 1;

static void *tally(void *data)
{
    int old = statistic;
    statistic = old + 1;
    return data;
}

static void *check(void *data)
{
    if (ready)
        assert(ready);
    return data;
}

static void *retire(void *data)
{
    ready = 0;
    return data;
}

static void run_both(void *(*first)(void *), void *(*second)(void *))
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, first, NULL);
    pthread_create(&threads[1], NULL, second, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

int main(void)
{
    run_both(tally, tally);
    if (statistic == 1)
        run_both(check, retire);
    return 0;
}
