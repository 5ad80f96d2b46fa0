/* Bug: a message is linked into a queue without a release. The C library writes its text. */
#include "common.h"

#include <string.h>

enum {
    LETTERS = 10
};
static struct letter {
    struct letter *next;
    char text[40];
} stub, *tail = &stub;
static const char *volatile greeting = "hello, collector";

static void *sender(void *arg)
{
    for (int i = 0; i < LETTERS; i++) {
        struct letter *letter = calloc(1, sizeof *letter);
        work(2000);
        strcpy(letter->text, greeting);           /* overtaken */
        STORE(tail->next, letter, NEEDS_RELEASE); /* overtakes */
        tail = letter;
    }
    return arg;
}

static void *receiver(void *arg)
{
    struct letter *last = &stub, *next;
    for (int i = 0; i < LETTERS; i++, last = next) {
        while (!(next = LOAD(last->next, ACQUIRE)))
            sched_yield();
        assert(strcmp(next->text, greeting) == 0);
    }
    return arg;
}

int main(void)
{
    return run_both(sender, receiver);
}
