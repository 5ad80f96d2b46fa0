/* For inbox.c. */
#pragma once

typedef struct {
    volatile int is_open;
    volatile int letters;
} Inbox;

static inline int inbox_is_open(const Inbox *inbox)
{
    return inbox->is_open;
}

static inline int inbox_try_deliver(Inbox *inbox)
{
    return inbox->is_open ? ++inbox->letters : 0;
}

static inline int inbox_deliver_if_open(Inbox *inbox)
{
    if (!inbox->is_open)
        return 1;
    return inbox->is_open ? ++inbox->letters : 0;
}

static inline void inbox_shut(Inbox *inbox)
{
    inbox->is_open = 0;
}
