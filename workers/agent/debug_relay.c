#include "workers/agent/debug_relay.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workers/agent/proc.h"
#include "workers/agent/snapshot.h"
#include "workers/stalls/debug_protocol.h"

/* For all the snapshots together. The run's writes add to it until the next is made. */
#define MOST_MEMORY (INT64_C(1280) << 20)

static void hang_up(DebugRelay *relay)
{
    if (relay->connection >= 0)
        close(relay->connection);
    relay->connection = -1;
}

static void start_listening(DebugRelay *relay, uint64_t key)
{
    struct sockaddr_un address = debug_socket_address(key);

    relay->connection = -1;
    relay->listener = must(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                           "cannot make a socket");
    must(bind(relay->listener, (struct sockaddr *)&address, sizeof address),
         "cannot make the debugger's socket");
    must(listen(relay->listener, 1), "cannot listen for the debugger");
}

uint64_t debug_relay_start(Agent *agent, uint64_t key, uint64_t latest)
{
    uint64_t best = 0;

    if (!agent->debugging)
        start_listening(&agent->relay, key);
    agent->debugging = true;
    hang_up(&agent->relay);
    for (size_t i = 0; i < COUNT(agent->snapshots); i++) {
        const SnapshotSlot *slot = &agent->snapshots[i];
        if (slot->snapshot && slot->key - 1 <= latest && slot->key > best)
            best = slot->key;
    }
    return best;
}

int debug_relay_socket(const Agent *agent)
{
    const DebugRelay *relay = &agent->relay;
    return !agent->debugging ? -1 : relay->connection >= 0 ? relay->connection : relay->listener;
}

/* Without namespaces, any of the host's users can reach the socket. */
static void take_connection(DebugRelay *relay)
{
    struct ucred peer = {0};

    relay->connection = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC);
    if (getsockopt(relay->connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) <
            0 ||
        peer.uid != geteuid())
        hang_up(relay);
}

void debug_relay_to_farm(Agent *agent)
{
    static char data[DEBUG_MESSAGE_SIZE];
    DebugRelay *relay = &agent->relay;

    if (relay->connection < 0) {
        take_connection(relay);
        return;
    }
    ssize_t got = recv(relay->connection, data, sizeof data, 0);
    if (got > 0)
        channel_send(MESSAGE_DEBUG, data, (size_t)got);
    else
        hang_up(relay);
}

int debug_relay_to_run(Agent *agent, const Message *message)
{
    const DebugRequest *request = (const DebugRequest *)message->data;
    int listener =
        request->kind == REQUEST_SNAPSHOT ? snapshot_listen(agent, request->address + 1) : -1;

    send(agent->relay.connection, message->data, message->size, MSG_NOSIGNAL);
    return listener;
}

/* A page that several processes share is divided among them. That is slow to measure, so it is done
 * only when the quick sum is too large. */
static bool takes_too_much_memory(const Agent *agent)
{
    int64_t quick = 0, exact = 0;

    for (size_t i = 0; i < COUNT(agent->snapshots); i++)
        quick += snapshot_memory(&agent->snapshots[i], false);
    for (size_t i = 0; quick > MOST_MEMORY && i < COUNT(agent->snapshots); i++)
        exact += snapshot_memory(&agent->snapshots[i], true);
    return exact > MOST_MEMORY;
}

static bool takes_too_many_descriptors(void)
{
    struct rlimit limit;
    size_t count = 0;

    free(proc_list(&count, "self/fd"));
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && count > limit.rlim_cur / 2;
}

/* The gap that the snapshot would leave, compared with its distance from the newest, which is where
 * the debugger is. So those that are kept lie ever further apart on both sides of that. */
static double worth_of(const Agent *agent, size_t count, uint64_t key)
{
    uint64_t newest = agent->snapshots->key, before = 0, after = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        uint64_t other = agent->snapshots[i].key;
        before = other < key && other > before ? other : before;
        after = other > key && other < after ? other : after;
    }
    after = after == UINT64_MAX ? 2 * key : after;
    return (double)(after - before) / (double)(key > newest ? key - newest : newest - key);
}

/* Gives how many there are. A snapshot that could not be made leaves no trace. */
static size_t close_gaps(Agent *agent)
{
    size_t count = 0;

    for (size_t i = 0; i < COUNT(agent->snapshots); i++) {
        SnapshotSlot slot = agent->snapshots[i];
        agent->snapshots[i] = (SnapshotSlot){0};
        if (slot.snapshot)
            agent->snapshots[count++] = slot;
    }
    return count;
}

void debug_relay_thin_snapshots(Agent *agent)
{
    for (size_t count; (count = close_gaps(agent)) > 1 &&
                       (count == COUNT(agent->snapshots) || takes_too_much_memory(agent) ||
                        takes_too_many_descriptors());) {
        SnapshotSlot *least = &agent->snapshots[1];
        for (SnapshotSlot *slot = least; slot < agent->snapshots + count; slot++)
            if (worth_of(agent, count, slot->key) < worth_of(agent, count, least->key))
                least = slot;
        snapshot_drop(least);
    }
}
