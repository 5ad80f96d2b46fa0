#include "workers/agent/snapshot.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "workers/agent/channel.h"
#include "workers/agent/proc.h"
#include "workers/agent/saved_descriptors.h"
#include "workers/agent/saved_files.h"
#include "workers/agent/view.h"

enum {
    LEAST_LIFETIME = 30 * 1000 * 1000, /* The view is not renewed meanwhile. */
    KEPT = 3,
    MOST_OUTPUT = 1 << 20,
    REPLY_SECONDS = 120, /* An image may have much to translate first, on a crowded host. */
    SHARE_OF_MEMORY = 4, /* One snapshot may take this fraction of a run's limit. */
};

typedef struct {
    int connection;
    pid_t original;
    size_t first_item; /* Among the saved descriptors. */
    size_t end_item;
    int64_t cpu; /* That has been charged to tries. */
} Image;

/* The pids of its images are in its SnapshotSlot, in the same order. The first process's is first.
 */
struct Snapshot {
    bool complete;
    bool spoiled;
    unsigned view;
    int64_t made_at; /* When the run that made it began. */
    int64_t lifetime;
    int64_t memory;
    int64_t copied; /* The part of that which is not its images'. */
    Image images[SNAPSHOT_PROCESSES];
    size_t image_count;
    SavedDescriptors *descriptors;
    SavedFiles *files;
    char *output;
    size_t output_size;
};

/* The key stays, so that a snapshot which could not be made or used is not made again. */
void snapshot_drop(SnapshotSlot *slot)
{
    struct Snapshot *snapshot = slot->snapshot;
    if (!snapshot)
        return;
    for (size_t i = 0; i < snapshot->image_count; i++) {
        close(snapshot->images[i].connection);
        /* Once it has been reaped, its id may be another's. */
        if (waitpid(slot->images[i], NULL, WNOHANG) == 0 && kill(slot->images[i], SIGKILL) == 0)
            waitpid(slot->images[i], NULL, 0);
    }
    saved_descriptors_free(snapshot->descriptors);
    saved_files_free(snapshot->files);
    free(snapshot->output);
    free(snapshot);
    *slot = (SnapshotSlot){.key = slot->key};
}

/* Makes KEY's slot the first, taking the last for it if there is none. */
static bool bring_forward(Agent *agent, uint64_t key)
{
    SnapshotSlot *all = agent->snapshots;
    size_t index = 0;

    while (index + 1 < (agent->debugging ? COUNT(agent->snapshots) : KEPT) && all[index].key != key)
        index++;
    bool known = all[index].key == key;
    if (!known)
        snapshot_drop(&all[index]);
    SnapshotSlot latest = all[index];
    memmove(all + 1, all, index * sizeof *all);
    *all = latest;
    all->key = key;
    return known;
}

static struct sockaddr_un listening_address(const Agent *agent)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, AGENT_ROOT "%s/" SNAPSHOT_SOCKET,
             agent->text[SETUP_NOTES]);
    return address;
}

static void limit_waits(int socket)
{
    const struct timeval limit = {.tv_sec = REPLY_SECONDS};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

/* Without namespaces a run's files are not all in its view, so they cannot be made private. */
int snapshot_listen(Agent *agent, uint64_t key)
{
    struct sockaddr_un address = listening_address(agent);

    if (!key || !agent->setup.confined || bring_forward(agent, key))
        return -1;
    int listener = must(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "cannot make a socket");
    must(bind(listener, (struct sockaddr *)&address, sizeof address), "cannot make %s",
         address.sun_path);
    must(listen(listener, SNAPSHOT_PROCESSES + 1), "cannot listen for a snapshot");

    struct Snapshot *snapshot = array_grow(NULL, 0, sizeof *snapshot);
    *snapshot = (struct Snapshot){.view = view_generation(agent->view),
                                  .made_at = time_now(),
                                  .descriptors = saved_descriptors_new(),
                                  .output = array_grow(NULL, 0, MOST_OUTPUT)};
    agent->snapshots->snapshot = snapshot;
    return listener;
}

void snapshot_add_output(Agent *agent, const char *data, size_t size)
{
    struct Snapshot *snapshot = agent->snapshots->snapshot;

    if (!snapshot || snapshot->complete)
        return;
    snapshot->spoiled |= size > MOST_OUTPUT - snapshot->output_size;
    if (!snapshot->spoiled)
        memcpy(snapshot->output + snapshot->output_size, data, size);
    snapshot->output_size += snapshot->spoiled ? 0 : size;
}

/* Takes CONNECTION. */
static void add_image(SnapshotSlot *slot, const SnapshotItem *item, int connection,
                      size_t first_item)
{
    struct Snapshot *snapshot = slot->snapshot;
    size_t last = snapshot->image_count, index = item->is_first ? 0 : last;

    if (last == SNAPSHOT_PROCESSES || item->pid <= 1) {
        snapshot->spoiled = true;
        close(connection);
        return;
    }
    snapshot->images[last] = snapshot->images[index];
    slot->images[last] = slot->images[index];
    snapshot->images[index] = (Image){connection, item->original, first_item,
                                      saved_descriptors_count(snapshot->descriptors), 0};
    slot->images[index] = item->pid;
    snapshot->image_count++;
}

static void complete(Agent *agent, int output)
{
    SnapshotSlot *slot = agent->snapshots;
    struct Snapshot *snapshot = slot->snapshot;
    int64_t room = SNAPSHOT_BYTES;

    unlink(listening_address(agent).sun_path);
    snapshot->lifetime = MAX(LEAST_LIFETIME, SNAPSHOT_USES * (time_now() - snapshot->made_at));
    snapshot->complete = !snapshot->spoiled && snapshot->image_count > 0 &&
                         saved_descriptors_save(snapshot->descriptors, output, &room) &&
                         (snapshot->files = saved_files_new(agent->view, &room));
    snapshot->memory = snapshot->copied = SNAPSHOT_BYTES - room;
    for (size_t i = 0; i < snapshot->image_count; i++) {
        Process image;
        snapshot->complete &= proc_stat(slot->images[i], 0, &image);
        snapshot->memory += image.resident;
    }
    snapshot->complete &=
        agent->debugging || snapshot->memory <= agent->setup.memory / SHARE_OF_MEMORY;
}

/* The run goes on once the last connection is closed, and must by then have the only descriptors of
 * its pipes and locks again. */
bool snapshot_accept(Agent *agent, int listener, int output, void (*drain)(void *data), void *data)
{
    SnapshotSlot *slot = agent->snapshots;
    SnapshotItem item = {.kind = ITEM_DESCRIPTOR};
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC), fd = -1;

    if (connection < 0)
        return true;
    size_t first_item = saved_descriptors_count(slot->snapshot->descriptors);
    limit_waits(connection);
    while (snapshot_receive(connection, &item, sizeof item, &fd) && item.kind <= ITEM_MAPPING)
        saved_descriptors_add(slot->snapshot->descriptors, &item, fd);
    if (item.kind == ITEM_IMAGE) {
        add_image(slot, &item, connection, first_item);
        return true;
    }
    if (item.kind == ITEM_COMPLETE) {
        drain(data);
        complete(agent, output);
    }
    bool is_last = item.kind == ITEM_COMPLETE || item.kind == ITEM_ABANDONED;
    if (is_last && !slot->snapshot->complete)
        snapshot_drop(slot);
    close(connection);
    return !is_last;
}

void snapshot_stop_listening(Agent *agent, int listener)
{
    close(listener);
    unlink(listening_address(agent).sun_path);
    if (agent->snapshots->snapshot && !agent->snapshots->snapshot->complete)
        snapshot_drop(agent->snapshots);
}

/* A try that is being put together. Its first changes are its processes', in the images' order. */
typedef struct {
    int sockets[SNAPSHOT_PROCESSES];
    size_t socket_count;
    ChangeList changes;
} Try;

static int64_t cpu_time_of(pid_t pid)
{
    struct timespec time = {0};
    clockid_t clock = 0;

    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static bool fork_image(Try *try, const Image *image, pid_t image_pid)
{
    int32_t pid = 0;
    int ends[2];

    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "cannot make a socket");
    try->sockets[try->socket_count++] = ends[0];
    limit_waits(ends[0]);
    kill(image_pid, SIGCONT); /* It was stopped along with the last run's processes. */
    bool sent = snapshot_send(image->connection, "", 1, ends[1]);
    close(ends[1]);
    if (!sent || !snapshot_receive(ends[0], &pid, sizeof pid, NULL) || pid <= 1)
        return false;
    change_list_add(&try->changes, (SnapshotChange){.old_pid = image->original, .new_pid = pid});
    return true;
}

static bool equip(Try *try, struct Snapshot *snapshot, const Agent *agent, int output)
{
    bool ready = saved_files_restore(snapshot->files, agent->view, &try->changes) &&
                 saved_descriptors_open(snapshot->descriptors, agent->view, output, &try->changes);

    for (size_t i = 0; ready && i < snapshot->image_count; i++) {
        const Image *image = &snapshot->images[i];
        for (size_t item = image->first_item; ready && item < image->end_item; item++)
            ready = snapshot_send(try->sockets[i], "", 1,
                                  saved_descriptors_get(snapshot->descriptors, item));
        ready = ready && snapshot_receive(try->sockets[i], &(int32_t){0}, sizeof(int32_t), NULL);
    }
    saved_descriptors_close(snapshot->descriptors);
    return ready;
}

static void abandon(Agent *agent, const Try *try)
{
    for (size_t i = 0; i < try->changes.count && try->changes.all[i].new_pid; i++)
        if (kill(try->changes.all[i].new_pid, SIGKILL) == 0)
            waitpid(try->changes.all[i].new_pid, NULL, 0);
    snapshot_drop(agent->snapshots);
    view_spoil(agent->view);
    snapshot_tidy_view(agent);
}

pid_t snapshot_resume(Agent *agent, uint64_t key, int output, int64_t *cpu, size_t *printed)
{
    bool exists = false;
    for (size_t i = 0; i < COUNT(agent->snapshots); i++)
        exists |= agent->snapshots[i].snapshot && agent->snapshots[i].key == key;
    if (!exists || !bring_forward(agent, key))
        return 0;

    SnapshotSlot *slot = agent->snapshots;
    struct Snapshot *snapshot = slot->snapshot;
    Try try = {0};
    bool ready = true;
    for (size_t i = 0; ready && i < snapshot->image_count; i++) {
        ready = fork_image(&try, &snapshot->images[i], slot->images[i]);
        int64_t used = cpu_time_of(slot->images[i]);
        *cpu += ready ? used - snapshot->images[i].cpu : 0;
        snapshot->images[i].cpu = used;
    }
    ready = ready && equip(&try, snapshot, agent, output);

    pid_t first = ready ? try.changes.all[0].new_pid : 0;
    change_list_add(&try.changes, (SnapshotChange){0});
    for (size_t i = 0; ready && i < try.changes.count; i++)
        snapshot_send(try.sockets[0], &try.changes.all[i], sizeof(SnapshotChange), -1);
    if (ready && snapshot->output_size > 0)
        channel_send(MESSAGE_OUTPUT, snapshot->output, *printed = snapshot->output_size);
    if (!ready)
        abandon(agent, &try);
    for (size_t i = 0; i < try.socket_count; i++)
        close(try.sockets[i]);
    free(try.changes.all);
    return first;
}

void snapshot_tidy_view(Agent *agent)
{
    bool any = false;

    for (SnapshotSlot *slot = agent->snapshots; slot < agent->snapshots + COUNT(agent->snapshots);
         slot++) {
        if (slot->snapshot && !agent->debugging &&
            time_now() - slot->snapshot->made_at > slot->snapshot->lifetime) {
            snapshot_drop(slot);
            slot->key = 0;
        }
        any |= slot->snapshot != NULL;
    }
    view_tidy(agent->view, any);
    for (SnapshotSlot *slot = agent->snapshots; slot < agent->snapshots + COUNT(agent->snapshots);
         slot++)
        if (slot->snapshot && slot->snapshot->view != view_generation(agent->view))
            snapshot_drop(slot);
}

int64_t snapshot_memory(const SnapshotSlot *slot, bool shares)
{
    const struct Snapshot *snapshot = slot->snapshot;
    if (!snapshot || !shares)
        return snapshot ? snapshot->memory : 0;

    int64_t memory = snapshot->copied;
    for (size_t i = 0; i < snapshot->image_count; i++) {
        ProcText sums = proc_read("%d/smaps_rollup", slot->images[i]);
        memory += 1024 * (int64_t)proc_field(&sums, "Pss_Anon:", 10);
    }
    return memory;
}

void snapshot_make_room(Agent *agent, int64_t most)
{
    for (SnapshotSlot *slot = agent->snapshots; slot < agent->snapshots + COUNT(agent->snapshots);
         slot++)
        if (slot->snapshot && slot->snapshot->complete && (most -= slot->snapshot->memory) < 0)
            snapshot_drop(slot);
}
