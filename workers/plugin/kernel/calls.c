/* Sends each host call to its handler. */
#include "workers/plugin/kernel/calls.h"

enum {
    MOST_NUMBERS = 512
};

static CallHandler *handlers[MOST_NUMBERS];

void kernel_start(void)
{
    const CallRow *const tables[] = {clock_calls,  descriptor_calls, file_calls,   futex_calls,
                                     inode_calls,  rights_calls,     io_calls,     ipc_calls,
                                     poll_calls,   process_calls,    signal_calls, socket_calls,
                                     system_calls, timer_calls};

    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const CallRow *row = tables[i]; row->handler; row++)
            handlers[row->number] = row->handler;
}

long kernel_call(const HostCall *call)
{
    CallHandler *handler =
        (unsigned long)call->number < MOST_NUMBERS ? handlers[call->number] : NULL;
    return handler ? handler(call) : farm_host_call(call);
}
