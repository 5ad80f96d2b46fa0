/* How threads meet: one queue of values, and one barrier. */
#include "mote.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static Value queue[MAILBOX_SLOTS];
static size_t sent;
static size_t received;
static int arrived;
static unsigned barrier_round;

/* The value stays on the sender's stack until there is room for it. */
void mailbox_send(Mutator *self)
{
    pthread_mutex_lock(&lock);
    while (sent - received == MAILBOX_SLOTS)
        managed_wait(&changed, &lock);
    queue[sent++ % MAILBOX_SLOTS] = self->stack[--self->depth];
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

Value mailbox_receive(void)
{
    pthread_mutex_lock(&lock);
    while (sent == received)
        managed_wait(&changed, &lock);
    Value value = queue[received++ % MAILBOX_SLOTS];
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return value;
}

void mailbox_visit(Visitor visit)
{
    for (size_t i = received; i != sent; i++)
        visit(&queue[i % MAILBOX_SLOTS]);
}

void barrier_wait(void)
{
    pthread_mutex_lock(&lock);
    unsigned round = barrier_round;
    if (++arrived == program.threads) {
        arrived = 0;
        barrier_round++;
        pthread_cond_broadcast(&changed);
    }
    while (round == barrier_round)
        managed_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}
