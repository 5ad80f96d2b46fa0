#include <dwarf.h>

#include "triage/unwind/debugfile.h"
#include "triage/unwind/step.h"

enum {
    DEEPEST_EXPRESSION = 16,
};

typedef struct {
    const AddressSpace *space;
    const Registers *registers;
    uint64_t cfa;
    uint64_t stack[DEEPEST_EXPRESSION];
    int depth;
} DwarfEvaluator;

static bool push(DwarfEvaluator *state, uint64_t value)
{
    if (state->depth == DEEPEST_EXPRESSION)
        return false;
    state->stack[state->depth++] = abi_wrap(state->space->abi, value);
    return true;
}

static bool push_register(DwarfEvaluator *state, uint64_t number, uint64_t offset)
{
    int count = state->space->abi->register_count;
    /* On all but AArch64, the program counter has the number after the last register's. */
    if (number > (uint64_t)count)
        return false;
    const Registers *registers = state->registers;
    return push(state, (number < (uint64_t)count ? registers->r[number] : registers->pc) + offset);
}

static bool apply_binary(DwarfEvaluator *state, unsigned operation)
{
    if (state->depth < 2)
        return false;
    uint64_t b = state->stack[--state->depth];
    uint64_t a = state->stack[--state->depth];
    switch (operation) {
    case DW_OP_plus:
        return push(state, a + b);
    case DW_OP_minus:
        return push(state, a - b);
    case DW_OP_mul:
        return push(state, a * b);
    case DW_OP_and:
        return push(state, a & b);
    case DW_OP_or:
        return push(state, a | b);
    case DW_OP_shl:
        return push(state, a << (b & 63));
    case DW_OP_ge:
        return push(state, a >= b);
    default:
        return false;
    }
}

/* Knows the operations that compilers and linkers put in unwind tables. */
static bool apply(DwarfEvaluator *state, const Dwarf_Op *op)
{
    uint64_t value = 0;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(state, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(state, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(state, op->atom - DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(state, state->cfa);
    case DW_OP_regx:
        return push_register(state, op->number, 0);
    case DW_OP_bregx:
        return push_register(state, op->number, op->number2);
    case DW_OP_plus_uconst:
        return push(state, op->number) && apply_binary(state, DW_OP_plus);
    case DW_OP_deref:
        return state->depth > 0 &&
               corefile_word(state->space->core, state->stack[--state->depth], &value) &&
               push(state, value);
    case DW_OP_drop:
        return state->depth-- > 0;
    case DW_OP_stack_value:
        return true;
    default:
        return apply_binary(state, op->atom);
    }
}

static bool evaluate(DwarfEvaluator *state, const Dwarf_Op *ops, size_t count, uint64_t *value)
{
    state->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!apply(state, &ops[i]))
            return false;
    if (state->depth < 1)
        return false;
    *value = state->stack[state->depth - 1];
    return true;
}

typedef enum {
    RULE_APPLIED,
    RULE_SAME,
    RULE_UNDEFINED,
    RULE_FAILED,
} RegisterRule;

/* Sets VALUE to what the caller had in a register, if the table says where that is. */
static RegisterRule recover(DwarfEvaluator *state, Dwarf_Frame *row, int number, uint64_t *value)
{
    Dwarf_Op space[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t result = 0;
    if (dwarf_frame_register(row, number, space, &ops, &count) != 0)
        return RULE_FAILED;
    if (count == 0)
        return ops ? RULE_UNDEFINED : RULE_SAME;
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx;
    if (!evaluate(state, ops, count, &result) ||
        (!is_value && !corefile_word(state->space->core, result, &result)))
        return RULE_FAILED;
    *value = result;
    return RULE_APPLIED;
}

/* On AArch64 a frame record may lie anywhere in its frame, so following one does not give the stack
 * pointer. But the table says how far the next record is from the frame's end. */
static bool cfa_from_frame_record(DwarfEvaluator *state, Dwarf_Frame *row)
{
    const Abi *abi = state->space->abi;
    uint64_t record = state->registers->r[abi->fp];
    Dwarf_Op space[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (abi->arch != ARCH_AARCH64 || record < state->registers->r[abi->sp] ||
        dwarf_frame_register(row, abi->fp, space, &ops, &count) != 0 || count != 2 ||
        ops[1].atom != DW_OP_plus_uconst)
        return false;
    state->cfa = record - ops[1].number;
    return true;
}

static Dwarf_Frame *find_row(Binary *binary, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (!binary->lazy.eh_frame_sought)
        binary->lazy.eh_frame = dwarf_getcfi_elf(binary->elf);
    binary->lazy.eh_frame_sought = true;
    if (dwarf_cfi_addrframe(binary->lazy.eh_frame, address, &row) == 0 ||
        dwarf_cfi_addrframe(dwarf_getcfi(debugfile_dwarf(binary)), address, &row) == 0)
        return row;
    return NULL;
}

static StepResult apply_row(const AddressSpace *space, Dwarf_Frame *row, Cursor *frame)
{
    const Abi *abi = space->abi;
    DwarfEvaluator state = {.space = space, .registers = &frame->registers};
    Cursor caller = {.registers = frame->registers};
    int link = dwarf_frame_info(row, NULL, NULL, &caller.interrupted);
    Dwarf_Op *ops = NULL;
    size_t count = 0;

    if (!(frame->guessed && cfa_from_frame_record(&state, row)) &&
        (dwarf_frame_cfa(row, &ops, &count) != 0 || !evaluate(&state, ops, count, &state.cfa)))
        return STEP_FAILED;
    caller.registers.r[abi->sp] = state.cfa;
    for (int number = 0; number < abi->register_count; number++)
        recover(&state, row, number, &caller.registers.r[number]);

    RegisterRule rule = recover(&state, row, link, &caller.registers.pc);
    if (rule == RULE_UNDEFINED)
        return STEP_OUTERMOST;
    if (rule == RULE_FAILED || (rule == RULE_SAME && link >= abi->register_count))
        return STEP_FAILED;
    if (rule == RULE_SAME)
        caller.registers.pc = frame->registers.r[link];
    *frame = caller;
    return STEP_MADE;
}

StepResult cfi_step(const AddressSpace *space, Cursor *frame)
{
    uint64_t address = cursor_address(space, frame);
    const Module *module = address_space_module(space, address);
    g_autofree Dwarf_Frame *row =
        module && module->binary ? find_row(module->binary, address - module->bias) : NULL;
    return row ? apply_row(space, row, frame) : STEP_UNKNOWN;
}
