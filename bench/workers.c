/* workers URL TOKEN COUNT SECONDS FAULTS: that many simulated workers, which answer every run at
 * once. With FAULTS, each loses answers, repeats results, sends them late or dies, that many times
 * in all. Prints the mark of every result that was acknowledged; a mark is the result's CPU time.
 */
#include <stdatomic.h>
#include <stdio.h>

#include "base/random.h"
#include "workers/remote/client.h"
#include "workers/remote/wire.h"

enum {
    SLOTS = 50
};

typedef struct {
    ControllerAddress controller;
    Micros deadline;
    atomic_int faults_left;
    atomic_llong marks;
} Crowd;

typedef struct {
    Crowd *crowd;
    Random random;
    char *instance;
    int64_t serial;
    int64_t numbered;
    json_t *results; /* Not yet acknowledged. */
} Pretender;

static bool draw_fault(Pretender *self)
{
    return random_below(&self->random, 12) == 0 && self->crowd->faults_left-- > 0;
}

static void start_afresh(Pretender *self)
{
    g_free(self->instance);
    self->instance = g_uuid_string_random();
    self->serial = self->numbered = 0;
    json_array_clear(self->results);
}

static void answer_runs(Pretender *self, const json_t *runs)
{
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *result = json_array_get(runs, i);
        RunReport report = {
            .result = {.outcome = OUTCOME_PASS, .wall = SECOND, .cpu = ++self->crowd->marks}};
        json_object_set_new(result, "number", json_integer(++self->numbered));
        json_object_set_new(result, "report", wire_report(&report));
        json_array_append(self->results, result);
    }
}

static json_t *sync_once(Pretender *self, ControllerClient *client, bool wants)
{
    g_autoptr(json_t) request = json_pack(
        "{ss ss sI ss si s[iii] sI si sO}", "version", WIRE_VERSION, "instance", self->instance,
        "serial", ++self->serial, "name", "simulated", "slots", SLOTS, "archs", 15, 0, 0, "memory",
        (json_int_t)1 << 40, "want", wants ? SLOTS : 0, "results", self->results);
    char *text = json_dumps(request, JSON_COMPACT);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    return client_call(client, &(ClientCall){.what = "sync", .body = body, .once = true}, NULL,
                       NULL);
}

static void *pretend(void *data)
{
    Pretender *self = data;
    g_autoptr(ControllerClient) client = client_new(&self->crowd->controller, NULL);

    start_afresh(self);
    for (bool wants = true; wants || json_array_size(self->results);) {
        wants = clock_now() < self->crowd->deadline;
        g_autoptr(json_t) answer = sync_once(self, client, wants);
        if (!answer || draw_fault(self)) {
            g_usleep(100 * MILLISECOND);
            continue;
        }
        for (size_t i = 0; i < json_array_size(self->results); i++)
            printf(
                "%" G_GINT64_FORMAT "\n",
                json_get_int(json_object_get(json_array_get(self->results, i), "report"), "cpu"));
        json_array_clear(self->results);

        /* A sync without them gives their leases up, so that they then come late. */
        if (draw_fault(self))
            json_decref(sync_once(self, client, false));
        answer_runs(self, json_object_get(answer, "runs"));
        if (draw_fault(self))
            start_afresh(self);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    g_assert(argc == 6);
    int count = (int)g_ascii_strtoll(argv[3], NULL, 10);
    Crowd crowd = {{argv[1], argv[2], NULL},
                   clock_now() + g_ascii_strtoll(argv[4], NULL, 10) * SECOND,
                   (int)g_ascii_strtoll(argv[5], NULL, 10),
                   0};
    g_autofree Pretender *all = g_new(Pretender, count);
    g_autofree GThread **threads = g_new(GThread *, count);

    for (int i = 0; i < count; i++) {
        all[i] = (Pretender){&crowd, {(uint64_t)i}, .results = json_array()};
        threads[i] = g_thread_new("worker", pretend, &all[i]);
    }
    for (int i = 0; i < count; i++) {
        g_thread_join(threads[i]);
        json_decref(all[i].results);
        g_free(all[i].instance);
    }
    return crowd.faults_left > 0;
}
