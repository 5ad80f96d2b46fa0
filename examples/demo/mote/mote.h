#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_THREADS = 8,
    STACK_SLOTS = 128,
    MAX_LOOP_DEPTH = 8,
    MAX_PROGRAM = 1024,
    SYMBOL_SLOTS = 1024,
    MAILBOX_SLOTS = 16,
};

/* An odd value is an integer, 0 is nil, and any other points at an Array. */
typedef uintptr_t Value;
#define NIL ((Value)0)

typedef struct Array {
    struct Array *moved_to;
    size_t length;
    Value items[];
} Array;

static inline Value from_int(intptr_t number)
{
    return (Value)number << 1 | 1;
}

static inline intptr_t to_int(Value value)
{
    return (intptr_t)value >> 1;
}

static inline Array *to_array(Value value)
{
    return value & 1 ? NULL : (Array *)value;
}

/* A thread that runs bytecode. Only its stack may hold values across an allocation or a wait. */
typedef struct {
    pthread_t thread;
    int id;
    uint32_t random;
    size_t depth;
    Value stack[STACK_SLOTS];
} Mutator;

typedef enum {
    OP_PUSH,
    OP_NIL,
    OP_DUP,
    OP_DROP,
    OP_SWAP,
    OP_ADD,
    OP_MULTIPLY,
    OP_EQUAL,
    OP_CHECK,
    OP_ID,
    OP_RANDOM,
    OP_ARRAY,
    OP_GET,
    OP_SET,
    OP_INTERN,
    OP_SEND,
    OP_RECEIVE,
    OP_SYNC,
    OP_IF,
    OP_ELSE,
    OP_THEN,
    OP_TIMES,
    OP_INDEX,
    OP_LOOP,
    OP_COUNT,
} Opcode;

typedef struct {
    Opcode opcode;
    intptr_t operand;
    int line;
} Instruction;

typedef struct {
    const char *path;
    int threads;
    size_t length;
    Instruction code[MAX_PROGRAM];
} Program;

extern Program program;
extern Mutator mutators[MAX_THREADS];

/* main.c */
_Noreturn void fail(int line, const char *problem);
size_t setting(const char *name, size_t fallback);

/* compile.c, interpret.c */
void compile(const char *path);
void interpret(Mutator *self);

/* heap.c */
typedef void (*Visitor)(Value *root);
void heap_start(void);
/* NULL if there is no room. The caller sets its items before it next allocates or waits. */
Array *array_new(size_t length);

/* safepoint.c: the collector runs only while no other thread is in managed code. */
void enter_managed(void);
void leave_managed(void);
void safepoint_poll(void);
void stop_world(void);
void resume_world(void);
/* pthread_cond_wait(), which lets the collector run meanwhile. */
void managed_wait(pthread_cond_t *condition, pthread_mutex_t *held);

/* symbols.c */
Value symbol_intern(intptr_t name);
void symbols_visit(Visitor visit);

/* mailbox.c */
void mailbox_send(Mutator *self);
Value mailbox_receive(void);
void mailbox_visit(Visitor visit);
void barrier_wait(void);
