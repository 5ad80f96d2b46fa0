/* The interface between our QEMU and the plugin that makes exact runs (workers/plugin/scheduler.c).
 * QEMU is the machine: it runs a thread for so many instructions, and converts each guest's system
 * calls to the host's. The plugin is the kernel: it says which thread runs, and answers the calls.
 * Signals are known by the host's numbers throughout, and a set of them has bit N - 1 for N. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct CPUState GuestCpu;

#define GUEST_HOST_NAME "localhost" /* Every image can resolve it. */
#define GUEST_RELEASE "6.1.0"
#define GUEST_VERSION "#1 SMP"

enum {
    GUEST_CPUS = 4,     /* As many as a guest is told that it has. */
    GUEST_USER = 65534, /* Its user and group: nobody, whom every image knows. */
    GUEST_STACK = 8 << 20,
    CALL_RESTARTS = -512, /* A host call's result: run the signal handler, and then call again. */
    MAX_CHECKPOINT_DEPTH = 3,
};

typedef enum {
    CALL_OTHER,
    CALL_PRIVATE, /* Concerns no other thread. */
    CALL_CLOCK,
    CALL_THREAD,
    CALL_FORK,
    CALL_EXIT,
    CALL_EXIT_GROUP,
    CALL_FUTEX,
    CALL_SLEEP,
    CALL_YIELD,
    CALL_KILL,
    CALL_SIGACTION,
    CALL_SIGRETURN,
    CALL_TIMER,
    CALL_MMAP,
    CALL_MUNMAP,
    CALL_ADVISE,
    CALL_SYSTEM_V, /* It may give the process memory that others share. */
} CallKind;

/* What it takes to roll a system call back. */
typedef enum {
    EFFECT_LASTING, /* It cannot be done. */
    EFFECT_UNDONE,  /* No more than restoring the machine and the plugin's model of the kernel. */
    EFFECT_READS,   /* The next four are of the descriptor that is the call's first argument. */
    EFFECT_WRITES,
    EFFECT_CONTROLS, /* fcntl() */
    EFFECT_CLOSES,
    EFFECT_OPENS, /* openat() */
} CallEffect;

/* A system call as the guest made it. */
typedef struct {
    CallKind kind;
    int number;
    uint64_t args[6];
} GuestCall;

/* One that QEMU makes on the guest's behalf, with the host's number and structs. */
typedef struct {
    long number;
    long args[6];
} HostCall;

typedef struct {
    /* Before the process's first instruction. */
    void (*start)(GuestCpu *cpu);
    /* The current thread is about to run guest code. Other threads may run before this returns how
     * many instructions it may have. The machine may stop sooner, and ask again. */
    int64_t (*resume)(void);
    /* PAUSED if it stopped at an instruction that marks a spin loop. */
    void (*ran)(int64_t instructions, bool paused);
    /* Whether the plugin may want to instrument the code in this range. */
    bool (*watches)(uint64_t address, size_t size);

    void (*before_call)(const GuestCall *call);
    void (*after_call)(const GuestCall *call, int64_t result);
    /* Gives the result, or a negative errno. */
    long (*host_call)(const HostCall *call);
    /* The host's id for a System V segment of the guest's. */
    int (*host_segment)(int id);

    /* Gives the new thread's id. */
    int (*thread_start)(GuestCpu *cpu, uint64_t exit_word);
    void (*thread_end)(void);        /* Does not return. */
    void (*process_end)(int status); /* As from wait(). */
    void (*dying)(int guest_signal); /* Before that, and before any core is written. */

    int64_t (*clock)(void); /* Nanoseconds. */
    void (*random)(void *into, size_t size);
} GuestKernel;

typedef enum {
    ACTION_DEFAULT,
    ACTION_IGNORE,
    ACTION_HANDLE,
    ACTION_HANDLE_AND_RESTART,
} SignalAction;

#pragma GCC visibility push(default)

/* The plugin sets it as it loads. NULL in a plain run. */
extern const GuestKernel *farm_kernel;

/* threads.c */

/* Makes CPU the current thread's. Like a real switch, it clears the exclusive monitor. */
void farm_thread_enter(GuestCpu *cpu);
_Noreturn void farm_thread_run(GuestCpu *cpu);
/* A hash of the current thread's general registers and program counter. */
uint64_t farm_thread_registers(void);
/* From translated code: the instructions since resume(), counting all of the current block's. */
int64_t farm_thread_progress(void);
/* From a callback that HOST_PC called: stops before its instruction, and goes back to resume(). */
_Noreturn void farm_thread_stop(uintptr_t host_pc);
/* From translated code: goes back to resume() at the end of the current block. */
void farm_thread_interrupt(void);
/* Has the code in a range translated anew. Not from translated code. */
void farm_code_forget(uint64_t address, uint64_t size);
/* The same for all code, from the next block on. From anywhere. */
void farm_code_forget_all(void);
void *farm_guest_memory(uint64_t address);
/* Whether a host address is in the guest's memory. */
bool farm_guest_has(const void *address);
/* Whether the guest may read, or write, the 32-bit WORD, which is at a host address. */
bool farm_guest_can_use(const void *word, bool writes);

/* signals.c */

uint64_t farm_signal_mask(void);
void farm_signal_set_mask(uint64_t blocked);
int farm_signal_of_guest(int guest_signal);
SignalAction farm_signal_action(int signal);
/* The current thread takes it as it next returns to guest code. */
void farm_signal_deliver(const siginfo_t *info);
_Noreturn void farm_signal_die(int signal);

/* host_calls.c: makes the call for real. Gives the result, or a negative errno. */
long farm_host_call(const HostCall *call);

/* image.c */

/* Like fork(), for a process that is to be an image of this one. */
int farm_image_fork(void);
/* In an image: makes and connects the blocks that its tries, and the run that made it, have needed.
 */
void farm_image_learn(void);

/* checkpoints.c: a stack of saved states of the process's threads and memory. Not from translated
 * code. The host stacks of threads, and descriptors, are for the plugin to save. */

void farm_checkpoint_push(void);
/* Goes back to the latest, which stays. After false, the machine is unfit to run. */
bool farm_checkpoint_restore(void);
/* Forgets the latest, and leaves the machine as it is. */
void farm_checkpoint_drop(void);
CallEffect farm_call_effect(const GuestCall *call);

/* processes.c: tells the sandbox how a child ended, as waiting for it in the host would. */
void farm_process_ended(int host_pid, int status);

/* cores.c: for a process that is waiting for its turn. Does not return if a core is wanted. */
void farm_dump_if_asked(void);

/* A core names its program as it was started, so a relative NAME needs the folder of that time. */
void cores_note_program(const char *name);

#pragma GCC visibility pop
