/* The order that starting and joining threads imposes. What a parent did before it started a child,
 * or does after it has joined one, cannot race with that child, and in most programs such set-up
 * and tear-down is most of the code that runs rarely. */
#include "workers/plugin/plugin.h"

enum {
    MOST_JOINS = 1024
};

typedef struct {
    uint32_t thread;
    uint32_t joiner;
    uint32_t births; /* When it was joined. */
} Join;

static Join joins[MOST_JOINS];

static Join *join_of(uint32_t thread)
{
    return &joins[thread / 4 % MOST_JOINS];
}

void lineage_join(uint32_t thread)
{
    if (join_of(thread)->thread != thread)
        *join_of(thread) = (Join){thread, self->id, board->status.births};
}

bool lineage_orders(uint32_t thread, uint32_t births)
{
    const Join *join = join_of(thread);

    if (thread == self->parent)
        return births <= self->birth;
    return join->thread == thread && (join->joiner == self->id || (join->joiner == self->parent &&
                                                                   join->births <= self->birth));
}
