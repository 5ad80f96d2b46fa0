/* The one loop. A policy says what runs next and when to stop; the loop keeps the slots busy and
 * records every result. Several policies can run at once, each from a thread of its own, and divide
 * the machine by their shares. */
#pragma once

#include "controller/run/target.h"
#include "workers/slots.h"

/* A slot that asks for work. */
typedef struct {
    WorkerId worker;
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it runs. */
    int64_t memory;               /* What its host has to spare; the loop knows ours. */
    CellId last;                  /* What it ran last, and is quickest to run again; or 0. */
} SlotRequest;

bool slot_can_run(const SlotRequest *slot, const Job *job);

typedef struct {
    Target *target; /* Must live until the order is finished. */
    RunSpec *spec;  /* The loop takes it. */
    int64_t memory; /* What it is expected to need, if that is known. */
    void *tag;      /* The policy's own. */
} Order;

typedef struct {
    const RunReport *report; /* NULL if the run was cancelled or lost: it does not count. */
    const GArray *clusters;  /* The ClusterId of each failure. */
} RunCompletion;

bool completion_has_cluster(const RunCompletion *completion, ClusterId cluster);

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
    PolicyStep (*next)(Policy *policy, const SlotRequest *slot, Order *order);

    /* Called once for every order, after it is recorded. Gives POLICY_RUN to go on, or ends the
     * policy as next() can. */
    PolicyStep (*finished)(Policy *policy, const Order *order, const RunCompletion *completion);

    /* If set, called a few times a second, when all results so far are safely stored. */
    PolicyStep (*tick)(Policy *policy);

    /* If set, asked to count a search run that it did not order, in place of one that it would. If
     * it agrees, finished() is called with an order whose tag is NULL. */
    bool (*adopt)(Policy *policy);
};

/* Runs POLICY to its end. A share of 1 is ordinary; it only matters beside other policies. Fails
 * with ERROR_CANCELLED if CANCEL was triggered, and if results cannot be stored. */
bool loop_run(Loop *loop, Policy *policy, double share, Cancel *cancel, GError **error);

/* Has waiting policies asked again. */
void loop_wake(Loop *loop);

/* How many runs can be under way at once, on all workers. Policies may call this one. */
int loop_width(Loop *loop);

/* JOBS is as in FarmOptions. The local slots start with the first policy. */
Loop *loop_new(Store *store, int jobs, const char *scratch);
void loop_free(Loop *loop);

/* The workers' side, for local slots and remote ones alike. */

typedef struct Ticket Ticket;

/* The next run for ASKER, or NULL if none has come up within PATIENCE. */
Ticket *loop_take(Loop *loop, const SlotRequest *slot, Micros patience);

/* A ticket for a search run that has been made already, which takes SPEC; or NULL. */
Ticket *loop_adopt(Loop *loop, Target *target, RunSpec *spec, WorkerId worker);

/* Whether a policy has ever been run. */
bool loop_has_begun(Loop *loop);

/* A ticket starts with its Work, so the one can be cast back to the other. */
Work *ticket_work(Ticket *ticket);

/* What to store for a ticket that ended with REPORT. */
RunRecord ticket_record(const Ticket *ticket, const RunReport *report);

/* Ends a ticket whose report, if it has one, is stored. */
void loop_finish(Loop *loop, Ticket *ticket, const RunCompletion *completion);

/* A remote worker has joined with this many SLOTS, or, if that is negative, left. */
void loop_add_slots(Loop *loop, const SlotRequest *worker, int slots);

/* A bit for each architecture that this host, or a worker that is here now, runs natively. */
unsigned loop_native_archs(Loop *loop);

/* Ends every policy with ERROR, which it takes. */
void loop_fail(Loop *loop, GError *error);
