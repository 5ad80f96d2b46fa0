#include "mote.h"

typedef struct {
    Mutator *self;
    const Instruction *at;
    size_t loop_depth;
    intptr_t turns_left[MAX_LOOP_DEPTH + 1];
} Activation;

static void push(Activation *state, Value value)
{
    if (state->self->depth == STACK_SLOTS)
        fail(state->at->line, "the stack is full");
    state->self->stack[state->self->depth++] = value;
}

static Value *top(Activation *state)
{
    if (state->self->depth == 0)
        fail(state->at->line, "the stack is empty");
    return &state->self->stack[state->self->depth - 1];
}

static Value pop(Activation *state)
{
    Value value = *top(state);
    state->self->depth--;
    return value;
}

static intptr_t pop_int(Activation *state)
{
    return to_int(pop(state));
}

static Value *item_of_top(Activation *state, intptr_t index)
{
    Array *array = to_array(*top(state));
    if (!array || (size_t)index >= array->length)
        fail(state->at->line, "no such item");
    return &array->items[index];
}

static uint32_t next_random(Mutator *self)
{
    uint32_t mixed = self->random += 0x9e3779b9;
    mixed = (mixed ^ mixed >> 16) * 0x85ebca6b;
    mixed = (mixed ^ mixed >> 13) * 0xc2b2ae35;
    return mixed ^ mixed >> 16;
}

/* The item stays on the stack, where the collector sees it, until the array exists. */
static void make_array(Activation *state)
{
    Array *array = array_new((size_t)pop_int(state));
    Value item = pop(state);
    for (size_t i = 0; array && i < array->length; i++)
        array->items[i] = item;
    push(state, (Value)array);
}

static void run_binary(Activation *state, Opcode opcode)
{
    Value b = pop(state);
    Value a = pop(state);
    if (opcode == OP_SWAP) {
        push(state, b);
        push(state, a);
    } else if (opcode == OP_SET) {
        *item_of_top(state, to_int(a)) = b;
    } else if (opcode == OP_EQUAL) {
        push(state, from_int(a == b));
    } else {
        push(state, opcode == OP_ADD ? a + b - 1 : (a - 1) * (Value)to_int(b) + 1);
    }
}

/* Whether to jump to the other end of the block. */
static bool run_control(Activation *state, Opcode opcode)
{
    switch (opcode) {
    case OP_IF:
        return pop_int(state) == 0;
    case OP_TIMES:
        state->turns_left[state->loop_depth + 1] = pop_int(state);
        if (state->turns_left[state->loop_depth + 1] <= 0)
            return true;
        state->loop_depth++;
        return false;
    case OP_LOOP:
        safepoint_poll();
        if (--state->turns_left[state->loop_depth] > 0)
            return true;
        state->loop_depth--;
        return false;
    default:
        return opcode == OP_ELSE;
    }
}

static void run_instruction(Activation *state)
{
    const Instruction *at = state->at;
    intptr_t number = 0;
    switch (at->opcode) {
    case OP_PUSH:
        return push(state, from_int(at->operand));
    case OP_NIL:
        return push(state, NIL);
    case OP_DUP:
        return push(state, *top(state));
    case OP_DROP:
        return (void)pop(state);
    case OP_CHECK:
        if (pop_int(state) == 0)
            fail(at->line, "the check is false");
        return;
    case OP_ID:
        return push(state, from_int(state->self->id));
    case OP_INDEX:
        return push(state, from_int(state->turns_left[state->loop_depth]));
    case OP_RANDOM:
        number = pop_int(state);
        return push(state, from_int(number > 0 ? next_random(state->self) % number : 0));
    case OP_ARRAY:
        return make_array(state);
    case OP_GET:
        number = pop_int(state);
        *top(state) = *item_of_top(state, number);
        return;
    case OP_INTERN:
        return push(state, symbol_intern(pop_int(state)));
    case OP_SEND:
        top(state);
        return mailbox_send(state->self);
    case OP_RECEIVE:
        return push(state, mailbox_receive());
    case OP_SYNC:
        return barrier_wait();
    case OP_IF:
    case OP_ELSE:
    case OP_THEN:
    case OP_TIMES:
    case OP_LOOP:
        if (run_control(state, at->opcode))
            state->at = &program.code[at->operand];
        return;
    default:
        return run_binary(state, at->opcode);
    }
}

void interpret(Mutator *self)
{
    Activation state = {.self = self};
    for (state.at = program.code; state.at < program.code + program.length; state.at++)
        run_instruction(&state);
}
