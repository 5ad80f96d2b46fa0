/* Bug: sender() asks whether the inbox is open and then delivers, but closer() may shut it in
 * between. Every access is in an inline function of inbox.h. With -DIN_HEADER, the window is inside
 * one of those. Shows as: an assert. */
#include "inbox.h"

#include <assert.h>
#include <pthread.h>

static Inbox inbox = {.is_open = 1};

static void *sender(void *data)
{
#ifdef IN_HEADER
    assert(inbox_deliver_if_open(&inbox));
#else
    if (inbox_is_open(&inbox))
        assert(inbox_try_deliver(&inbox));
#endif
    return data;
}

static void *closer(void *data)
{
    inbox_shut(&inbox);
    return data;
}

int main(void)
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, sender, NULL);
    pthread_create(&threads[1], NULL, closer, NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return 0;
}
