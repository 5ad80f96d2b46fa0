/* A short dynamic test with two threads. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        long *number = malloc(sizeof *number);
        *number = i;
        pthread_mutex_lock(&lock);
        total += *number;
        pthread_mutex_unlock(&lock);
        free(number);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("total %ld\n", total);
    return total != 999000;
}
