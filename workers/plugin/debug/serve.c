/* Answers the farm's requests while a debugged run is stopped. */
#include "workers/plugin/debug/parts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workers/plugin/snapshot.h"

typedef struct {
    DebugRequest request;
    char data[DEBUG_DATA_SIZE];
} Packet;

static Packet packet; /* The request, and then its reply. */

/* The guest may have used up its descriptors. */
static int connect_to_agent(void)
{
    struct sockaddr_un address = debug_socket_address(board->order.debug_key);
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    setrlimit(RLIMIT_NOFILE, &limit);
    if (connection < 0 ||
        TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) < 0)
        plugin_fail("cannot reach the debugger");
    return connection;
}

/* Replies with the part of DATA that was asked for. */
static size_t give_part(const void *data, size_t size)
{
    if (!data || packet.request.address >= size)
        return 0;
    size = LESSER(size - packet.request.address, packet.request.size);
    memmove(packet.data, (const char *)data + packet.request.address, size);
    return size;
}

static size_t give_text(const char *text)
{
    return give_part(text, text ? strlen(text) : 0);
}

static size_t give_threads(void)
{
    uint64_t skip = packet.request.address;
    size_t size = 0;

    each_thread (thread) {
        if (skip > 0) {
            skip--;
        } else if (size + sizeof(DebugThread) <= packet.request.size) {
            DebugThread described = positions_describe(thread);
            memcpy(packet.data + size, &described, sizeof described);
            size += sizeof described;
        }
    }
    return size;
}

static bool print_mapping(const HostMapping *mapping, void *stream)
{
    uintptr_t base = (uintptr_t)farm_guest_memory(0);

    if (farm_guest_has((void *)mapping->start))
        fprintf(stream, "%08lx-%08lx %c%c-%c %08lx 00:00 %d %s\n", mapping->start - base,
                mapping->end - base, mapping->protection & PROT_READ ? 'r' : '-',
                mapping->protection & PROT_WRITE ? 'w' : '-', mapping->shared ? 's' : 'p',
                mapping->offset, mapping->inode != 0, mapping->path);
    return false;
}

static size_t give_maps(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return 0;
    mappings_each(print_mapping, stream);
    fclose(stream);
    size = give_part(text, size);
    free(text);
    return size;
}

/* SIZE is that of the request's data. Gives that of the reply's. */
static size_t answer(size_t size, const GuestSignal *signal)
{
    const DebugRequest *request = &packet.request;

    switch (request->kind) {
    case REQUEST_THREADS:
        return give_threads();
    case REQUEST_REGISTER:
        return farm_debug_register(request->tid, (int)request->address, packet.data, request->size);
    case REQUEST_READ:
    case REQUEST_READ_AS_GUEST:
        return farm_debug_read(request->address, packet.data, request->size,
                               request->kind == REQUEST_READ);
    case REQUEST_WRITE:
        return farm_debug_write(request->address, packet.data, size) ? size : 0;
    case REQUEST_DESCRIPTION:
        return give_text(farm_debug_description(packet.data));
    case REQUEST_AUXV:
        return give_part(packet.data, farm_debug_auxv(packet.data, sizeof packet.data));
    case REQUEST_PROGRAM:
        return give_text(farm_debug_program());
    case REQUEST_FILE:
        return give_text(files_reported);
    case REQUEST_MAPS:
        return give_maps();
    default:
        return signal ? give_part(signal->info, signal->info_size) : 0;
    }
}

/* Leaves in `packet` the request that ends the conversation. */
static void converse(const DebugStop *stop, const GuestSignal *signal)
{
    int connection = connect_to_agent();

    TEMP_FAILURE_RETRY(send(connection, stop, sizeof *stop, MSG_NOSIGNAL));
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(connection, &packet, sizeof packet, 0));
        if (got < (ssize_t)sizeof packet.request)
            plugin_fail("the debugger has gone");
        if (packet.request.kind <= REQUEST_CORE)
            break;
        packet.request.size = LESSER(packet.request.size, sizeof packet.data);
        size_t size = answer(got - sizeof packet.request, signal);
        TEMP_FAILURE_RETRY(send(connection, &packet, sizeof packet.request + size, MSG_NOSIGNAL));
    }
    close(connection);
}

void serve_stop(DebugStop stop, const GuestSignal *signal)
{
    int cause = errno;

    stop.hit = board->debug.hit;
    converse(&stop, signal);
    /* What keeps a snapshot from being made now, such as an open socket, may be gone later. */
    while (packet.request.kind == REQUEST_SNAPSHOT) {
        bool refused = board->status.no_snapshot;
        snapshot_make();
        board->status.no_snapshot = refused;
        stop.hit = (DebugHit){0};
        converse(&stop, signal);
    }
    if (packet.request.kind == REQUEST_CORE)
        farm_debug_dump_core(packet.request.tid);
    if (packet.request.kind == REQUEST_GO)
        memcpy(&board->debug.orders, packet.data, sizeof board->debug.orders);
    board->debug.hit = (DebugHit){0};
    errno = cause;
}
