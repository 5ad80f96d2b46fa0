/* The one loop. A policy says what runs next and when to stop; the loop keeps the slots busy and
 * records every result. Several policies can run at once, each from a thread of its own, and divide
 * the machine by their shares. */
#pragma once

#include "controller/target.h"

/* A slot that asks for work. */
typedef struct {
    WorkerId worker;
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it runs. */
    const Target *last;           /* What it ran last, and is quickest to run again; or NULL. */
} Asker;

bool asker_can_run(const Asker *asker, const Job *job);

typedef struct {
    Target *target; /* Must live until the order is finished. */
    RunSpec *spec;  /* The loop takes it. */
    void *tag;      /* The policy's own. */
} Order;

typedef struct {
    const Report *report;   /* NULL if the run was cancelled or lost: it does not count. */
    const GArray *clusters; /* The ClusterId of each failure. */
} Ending;

bool ending_has_cluster(const Ending *ending, ClusterId cluster);

typedef enum {
    POLICY_RUN,  /* The order is filled in. */
    POLICY_WAIT, /* Ask again after the next result, or loop_wake(). */
    POLICY_DONE, /* Start no more, and let those under way finish. */
    POLICY_STOP, /* Start no more, and cancel those under way. */
} PolicyStep;

/* Embed it first in the policy's own state. The loop calls one of its functions at a time, with
 * every slot waiting, so they must be quick, and must not call the loop. */
typedef struct Policy Policy;
struct Policy {
    PolicyStep (*next)(Policy *policy, const Asker *asker, Order *order);

    /* Called once for every order, after it is recorded. Gives POLICY_RUN to go on, or ends the
     * policy as next() can. */
    PolicyStep (*finished)(Policy *policy, const Order *order, const Ending *ending);

    /* If set, called a few times a second, when all results so far are safely stored. */
    PolicyStep (*tick)(Policy *policy);
};

/* Runs POLICY to its end. A share of 1 is ordinary; it only matters beside other policies. Fails
 * with ERROR_CANCELLED if CANCEL was triggered, and if results cannot be stored. */
bool loop_run(Loop *loop, Policy *policy, double share, Cancel *cancel, GError **error);

/* Has waiting policies asked again. */
void loop_wake(Loop *loop);

/* How many runs can be under way at once, on all workers. */
int loop_width(Loop *loop);
