/* What the plugin's debugger (workers/plugin/debug/) needs of QEMU, beside machine.h. Threads are
 * known by the guest's ids, and are this process's. None of it changes a run, but for the last two
 * functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One that the current thread is about to take. */
typedef struct {
    int number;       /* The host's. */
    int gdb_number;   /* As gdb's protocol has it. */
    bool is_fault;    /* An instruction caused it. */
    uint64_t address; /* Of a fault. */
    const void *info; /* The guest's siginfo_t. */
    size_t info_size;
} GuestSignal;

typedef struct {
    uint64_t pc;
    uint64_t sp;
    uint64_t thread_pointer;
    uint64_t argument; /* At a function's first instruction: its first. */
} GuestRegisters;

#pragma GCC visibility push(default)

/* Unless it is NULL, it is called before each signal is taken. */
extern void (*farm_debug_on_signal)(const GuestSignal *signal);

/* Whether the current thread must take a signal before it runs more code. */
bool farm_debug_signal_is_due(void);

/* Whether the instruction with this plugin's HANDLE calls C code. That may write memory without a
 * plugin's callback. */
bool farm_debug_calls_helper(const void *handle);

/* "target.xml", or a document that it includes. NULL if there is none of that NAME. */
const char *farm_debug_description(const char *name);
/* Gives the size of register NUMBER of that description, or with -1, of all the general ones. */
size_t farm_debug_register(int tid, int number, void *into, size_t room);
GuestRegisters farm_debug_registers(int tid);
/* Gives how much could be read. With FORCED, that includes pages which the guest may not read. */
size_t farm_debug_read(uint64_t address, void *into, size_t size, bool forced);
size_t farm_debug_auxv(void *into, size_t room);
const char *farm_debug_program(void);

bool farm_debug_write(uint64_t address, const void *data, size_t size);
/* Ends the process with a core, in which this thread took the signal. */
_Noreturn void farm_debug_dump_core(int tid);

#pragma GCC visibility pop
