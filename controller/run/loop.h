/* The one loop. A policy says what runs next and when to stop; the loop hands its runs to the slots
 * that ask for work. Several policies can run at once, each from a thread of its own, and divide
 * the slots by their shares. */
#pragma once

#include "controller/run/target.h"
#include "workers/slots.h"

/* A slot that asks for work. */
typedef struct {
    WorkerId worker;
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it runs. */
    int64_t memory;               /* Free on its host. The loop fills this in for local slots. */
    CellId last;                  /* What it ran last, and is quickest to run again; or 0. */
} SlotRequest;

bool slot_can_run(const SlotRequest *slot, const Job *job);

/* A run that a policy wants made. */
typedef struct {
    Target *target;    /* Must live until the run is finished. */
    RunSpec *spec;     /* The loop takes it. */
    int64_t memory;    /* What it is expected to need, if that is known. */
    void *policy_data; /* For the policy's own use. */
} PlannedRun;

typedef struct {
    const RunReport *report; /* NULL if the run was cancelled or lost: it does not count. */
    const GArray *clusters;  /* The ClusterId of each failure. */
} RunCompletion;

bool completion_has_cluster(const RunCompletion *completion, ClusterId cluster);

typedef enum {
    POLICY_RUN,  /* Go on. From next(), the run is filled in. */
    POLICY_WAIT, /* Ask again after the next result, or loop_wake(). */
    POLICY_DONE, /* Start no more, and let those under way finish. */
    POLICY_STOP, /* Start no more, and cancel those under way. */
} PolicyStep;

/* Embed it first in the policy's own state. Only next() and finished() are required.
 *
 * For each run the calls are next(), plan(), observe() and finished(). A few times a second the
 * loop calls tick(), stores every result so far, and calls stored(). */
typedef struct Policy Policy;
struct Policy {
    /* These four are called with the loop's lock held, which every slot needs. They must not wait
     * for the store or a file, compute at length, or call the loop. */

    PolicyStep (*next)(Policy *policy, const SlotRequest *slot, PlannedRun *run);
    PolicyStep (*finished)(Policy *policy, const PlannedRun *run, const RunCompletion *completion);
    PolicyStep (*tick)(Policy *policy);

    /* Offers a search run that a worker made under a lease which has since lapsed. If the policy
     * accepts it in place of a run of its own, observe() and finished() get no `policy_data`. */
    bool (*adopt)(Policy *policy);

    /* These two are called without the lock, on the slot's thread, so several calls may be in
     * progress at once. They may compute, but must not wait for the store. */

    void (*plan)(Policy *policy, const PlannedRun *run); /* Completes the spec: its stalls, say. */
    void (*observe)(Policy *policy, const PlannedRun *run, const RunCompletion *completion);

    /* Called without the lock, on the thread that called loop_run(), once every result that tick()
     * saw is stored. It may be slow: no slot waits for it. */
    void (*stored)(Policy *policy);
};

/* Runs POLICY to its end. A share of 1 is ordinary; it only matters beside other policies. Fails
 * with ERROR_CANCELLED if CANCEL was triggered, and if results cannot be stored. */
bool loop_run(Loop *loop, Policy *policy, double share, Cancel *cancel, GError **error);

/* Has the slots that are idle ask the policies again. */
void loop_wake(Loop *loop);

/* How many runs can be under way at once, on all workers. It takes no lock. */
int loop_width(Loop *loop);

/* A loop has no slots until loop_add_slots(). */
Loop *loop_new(Store *store);

/* From now on loop_take() gives NULL at once, so that the slots can be stopped. */
void loop_close(Loop *loop);
void loop_free(Loop *loop);

/* The rest is for slots, local and remote alike. */

/* A run that has been handed to a slot. */
typedef struct Assignment Assignment;

/* The next run for SLOT, or NULL if there has been none within TIMEOUT. */
Assignment *loop_take(Loop *loop, const SlotRequest *slot, Micros timeout);

/* An assignment for a search run that has been made already, which takes SPEC; or NULL. */
Assignment *loop_adopt(Loop *loop, Target *target, RunSpec *spec, WorkerId worker);

/* Whether a policy has ever been run, and whether one is running now. */
bool loop_has_begun(Loop *loop);
bool loop_is_running(Loop *loop);

/* An Assignment starts with its Work, so the one can be cast back to the other. */
Work *assignment_work(Assignment *assignment);

/* What to store for an assignment that ended with REPORT. */
RunRecord assignment_record(const Assignment *assignment, RunReport *report);

/* Ends an assignment whose report, if it has one, has been given to the store. */
void loop_finish(Loop *loop, Assignment *assignment, const RunCompletion *completion);

/* A worker has joined with this many SLOTS, or, if that is negative, left. */
void loop_add_slots(Loop *loop, const SlotRequest *worker, int slots);

/* A bit for each architecture that this host, or a worker that is here now, runs natively. */
unsigned loop_native_archs(Loop *loop);

/* Ends every policy with ERROR, which it takes. */
void loop_fail(Loop *loop, GError *error);
