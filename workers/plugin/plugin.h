/* The stall plugin's parts. It runs inside each emulator process of a run, and all of them share
 * one board (workers/stalls/format.h). It must be invisible but for timing: it takes none of the
 * guest's descriptors or signals, and holds no lock while a thread waits. */
#pragma once

#include <pthread.h>

#include "workers/plugin/qemu.h"
#include "workers/stalls/format.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

typedef enum {
    GUEST_ARM,
    GUEST_I386,
    GUEST_X86_64,
    GUEST_AARCH64,
    GUEST_COUNT,
} Guest;

typedef struct {
    uint64_t address;
    Place place;
    QemuInsn *handle;
    uint8_t size;
    uint8_t bytes[15];
} Insn;

/* A block that is being translated. */
typedef struct {
    QemuBlock *handle;
    size_t count;
    bool thumb; /* Certainly; otherwise 32-bit ARM code could be either. */
    Insn insns[512];
} Block;

/* plugin.c */

extern Board *board;
extern Guest guest;
extern uintptr_t guest_base; /* From a guest's address to the host's. */
extern bool concurrent;      /* Until then there is nothing to learn or to order. */

/* THREADED if by a new thread, for which QEMU translates everything again by itself. */
void plugin_become_concurrent(bool threaded);
void plugin_fault(const char *what);
/* Zeroed, and costing only the pages that are touched. NULL is a fault, already reported. */
void *plugin_reserve(size_t size);

/* aside.c */

/* Starts a thread that has no descriptor in common with the guest, and takes no signal. */
bool aside_start(pthread_t *thread, void *(*func)(void *), void *data);
/* The first thing that such a thread calls. */
bool aside_enter(void);
int64_t aside_clock(clockid_t clock); /* -1 if its thread has gone. */
/* A signal ends it too. A negative TIME has no limit. */
void aside_wait(_Atomic uint32_t *word, uint32_t seen, int64_t time);
void aside_wake(_Atomic uint32_t *word);

/* isa.c */

bool isa_is_call(const Block *block, const Insn *insn);
/* False only if it surely touches nothing but its frame's saved registers, or the GOT. */
bool isa_may_share(const Insn *insn);
bool isa_is_helper(const Block *block);
bool isa_opens_exclusive(const Block *block, const Insn *insn);
bool isa_closes_exclusive(const Insn *insn);
uint32_t isa_print(const Block *block, size_t index);
/* Of an instruction and its neighbours: the same wherever a JIT puts them, and their data. */
uint32_t isa_shape(const Block *block, size_t index);

/* modules.c */

/* Sets the place of each instruction. */
void modules_place(Block *block);
/* In generated code, only its module is right. */
Place modules_place_of(uint64_t address);
void modules_forget(uint64_t address, uint64_t size);

/* threads.c */

extern __thread BoardThread *self; /* NULL for a thread that runs free. */

/* For a process's first thread, which may have a record from before an exec. */
void threads_attach(void);
/* The parent gives each child its record, so that the child counts before it has run. */
void threads_announce(int pid, int tid, uint64_t exit_word);
void threads_adopt(void);
/* Frees the record of a thread that has gone. */
void threads_bury(BoardThread *thread);
void threads_set_state(ThreadState state);
/* Has the conductors look at once, if no thread is left running. */
void threads_nudge(void);
uint32_t threads_count(void);

/* conductor.c */

/* Holds this thread until its turn. */
void conductor_hold(uint32_t priority, bool leading, StallEvent *event);
/* Stops every thread of this process alike. */
void conductor_pause(uint32_t time);
bool conductor_has_time(void);
/* The process is ending: lets all its threads go. */
void conductor_dismiss(void);
void conductor_after_fork(void);

/* points.c */

/* Whether code from FIRST to LAST may have a point. */
bool points_any(Place first, Place last);
/* Without ANY, adds only what every run needs. */
void points_instrument(const Block *block, bool any);
void points_moment(Moment moment);
/* A thread is ending, or has become a new process. */
void points_forget_thread(void);
bool points_steps_await(uint32_t thread);

/* lineage.c */

void lineage_join(uint32_t thread);
/* Whether what THREAD did, after BIRTHS threads had been started, must come before this thread. */
bool lineage_orders(uint32_t thread, uint32_t births);

/* learn.c */

bool learn_start(void);
void learn_instrument(const Block *block);
void learn_syscall(uint32_t kind);
/* This thread is starting or joining another. */
void learn_spawn(void);
void learn_handler(uint64_t address);
void learn_handler_returned(void);

/* syscalls.c */

void syscalls_register(QemuId id);
