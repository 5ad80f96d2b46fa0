/* workers URL TOKEN COUNT SECONDS FAULTS: that many simulated workers, which answer every run at
 * once. With FAULTS, each loses answers, repeats results, sends them late or dies, that many times
 * in all. Each result is given a different CPU time, and that of every acknowledged result is
 * printed, so that the caller can check that each was stored exactly once. */
#include <stdatomic.h>
#include <stdio.h>

#include "base/list.h"
#include "base/random.h"
#include "workers/remote/client.h"

enum {
    SLOTS = 50
};

typedef struct {
    ControllerAddress controller;
    Micros deadline;
    atomic_int faults_left;
    atomic_llong last_cpu_time;
} Simulation;

typedef struct {
    Simulation *simulation;
    Random random;
    char *instance;
    int64_t serial;
    int64_t numbered;
    GPtrArray *results; /* WireResult: not yet acknowledged. */
} SimulatedWorker;

static bool draw_fault(SimulatedWorker *self)
{
    return random_below(&self->random, 12) == 0 && self->simulation->faults_left-- > 0;
}

static void restart(SimulatedWorker *self)
{
    g_free(self->instance);
    self->instance = g_uuid_string_random();
    self->serial = self->numbered = 0;
    g_ptr_array_set_size(self->results, 0);
}

static void answer_runs(SimulatedWorker *self, SyncAnswer *answer)
{
    for (guint i = 0; i < answer->runs->len; i++) {
        RunReport *report = run_report_new();
        report->result = (RunResult){
            .outcome = OUTCOME_PASS, .wall = SECOND, .cpu = ++self->simulation->last_cpu_time};
        g_ptr_array_add(self->results,
                        wire_result_new(++self->numbered, g_steal_pointer(&answer->runs->pdata[i]),
                                        NULL, report));
    }
}

static SyncAnswer *sync_once(SimulatedWorker *self, ControllerClient *client, bool wants)
{
    g_autoptr(SyncRequest) request = sync_request_new();
    request->instance = g_strdup(self->instance);
    request->serial = ++self->serial;
    request->name = g_strdup("simulated");
    request->slots = SLOTS;
    request->archs[ENGINE_QEMU_USER] = ARCHS_ALL;
    request->memory = 1024 * GIB;
    request->runs_wanted = wants ? SLOTS : 0;
    g_ptr_array_extend(request->results, self->results, NULL, NULL);
    return client_sync(client, request, NULL);
}

static void *simulate(void *data)
{
    SimulatedWorker *self = data;
    g_autoptr(ControllerClient) client = client_new(&self->simulation->controller, NULL);

    restart(self);
    for (bool wants = true; wants || self->results->len;) {
        wants = clock_now() < self->simulation->deadline;
        g_autoptr(SyncAnswer) answer = sync_once(self, client, wants);
        if (!answer || draw_fault(self)) {
            g_usleep(100 * MILLISECOND);
            continue;
        }
        each_in (const WireResult, result, self->results)
            printf("%" G_GINT64_FORMAT "\n", result->report->result.cpu);
        g_ptr_array_set_size(self->results, 0);

        /* A sync that does not list the new runs gives up their leases, so their results come late.
         */
        if (draw_fault(self))
            sync_answer_free(sync_once(self, client, false));
        answer_runs(self, answer);
        if (draw_fault(self))
            restart(self);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    g_assert(argc == 6);
    int count = (int)g_ascii_strtoll(argv[3], NULL, 10);
    Simulation simulation = {{argv[1], argv[2], NULL},
                             clock_now() + g_ascii_strtoll(argv[4], NULL, 10) * SECOND,
                             (int)g_ascii_strtoll(argv[5], NULL, 10),
                             0};
    g_autofree SimulatedWorker *all = g_new(SimulatedWorker, count);
    g_autofree GThread **threads = g_new(GThread *, count);

    for (int i = 0; i < count; i++) {
        all[i] =
            (SimulatedWorker){&simulation, {(uint64_t)i}, .results = list_new(wire_result_free)};
        threads[i] = g_thread_new("worker", simulate, &all[i]);
    }
    for (int i = 0; i < count; i++) {
        g_thread_join(threads[i]);
        g_ptr_array_unref(all[i].results);
        g_free(all[i].instance);
    }
    return simulation.faults_left > 0;
}
