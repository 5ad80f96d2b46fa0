/* arm32 code has no .eh_frame. C++ has the tables of the ARM exception-handling ABI, as does a part
 * of libc; for the rest of a stripped file, only the instructions themselves say what was pushed.
 */
#include "triage/unwind/calls.h"
#include "triage/unwind/step.h"

enum {
    THUMB_FP = 7,
    ARM_FP = 11,
    SP = 13,
    LR = 14,
    PC = 15,
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
    MOST_OPCODES = 64,
    LONGEST_PROLOGUE = 256,
    LONGEST_FUNCTION = 16384,
    MOST_STARTS_TRIED = 3,
};

typedef struct {
    uint8_t bytes[MOST_OPCODES];
    unsigned count;
    unsigned next;
} Opcodes;

/* The address that the 31-bit offset at PLACE leads to. */
static uint32_t follow_offset(const AddressSpace *space, uint64_t place)
{
    uint32_t word = (uint32_t)address_space_number(space, place, 4) & 0x7fffffff;
    return (uint32_t)place + (word | (word & 0x40000000) << 1);
}

/* The address of the index entry that covers ADDRESS, or 0. */
static uint64_t find_entry(const AddressSpace *space, uint64_t address)
{
    const Module *module = address_space_module(space, address);
    const GElf_Phdr *index =
        module && module->binary ? binary_segment(module->binary, PT_ARM_EXIDX) : NULL;
    uint64_t found = 0;
    for (uint64_t low = 0, high = index ? index->p_filesz / ENTRY_SIZE : 0; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t entry = module->bias + index->p_vaddr + middle * ENTRY_SIZE;
        if (follow_offset(space, entry) <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

static void add_opcodes(Opcodes *opcodes, uint64_t word, unsigned count)
{
    while (count-- > 0 && opcodes->count < MOST_OPCODES)
        opcodes->bytes[opcodes->count++] = (uint8_t)(word >> 8 * count);
}

static bool read_opcodes(const AddressSpace *space, uint64_t entry, Opcodes *opcodes)
{
    uint64_t place = entry + 4;
    uint64_t word = address_space_number(space, place, 4);
    if (word == CANNOT_UNWIND)
        return false;
    if (!(word >> 31)) {
        place = follow_offset(space, place);
        word = address_space_number(space, place, 4);
    }
    unsigned more = 0;
    if (!(word >> 31)) { /* GCC's personality routines, with the opcodes after their address. */
        place += 4;
        word = address_space_number(space, place, 4);
        more = word >> 24;
        add_opcodes(opcodes, word, 3);
    } else if (word >> 24 == 0x80) {
        add_opcodes(opcodes, word, 3);
    } else {
        more = word >> 16 & 0xff;
        add_opcodes(opcodes, word, 2);
    }
    for (unsigned i = 1; i <= more; i++)
        add_opcodes(opcodes, address_space_number(space, place + 4 * i, 4), 4);
    return true;
}

static unsigned next_opcode(Opcodes *opcodes)
{
    return opcodes->next < opcodes->count ? opcodes->bytes[opcodes->next++] : FINISH;
}

static bool pop(const AddressSpace *space, Registers *registers, unsigned mask)
{
    uint64_t at = registers->r[SP];
    registers->r[SP] += 4 * (unsigned)__builtin_popcount(mask);
    for (int number = 0; number <= PC; number++) {
        if (!(mask >> number & 1))
            continue;
        if (!corefile_word(space->core, at, &registers->r[number]))
            return false;
        at += 4;
    }
    return mask != 0;
}

static uint64_t read_uleb(Opcodes *opcodes)
{
    uint64_t value = 0;
    unsigned byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
        byte = next_opcode(opcodes);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

static bool run_opcode(const AddressSpace *space, unsigned op, Opcodes *opcodes,
                       Registers *registers)
{
    uint64_t *sp = &registers->r[SP];
    if (op < 0x40)
        *sp += op * 4 + 4;
    else if (op < 0x80)
        *sp -= (op & 0x3f) * 4 + 4;
    else if (op < 0x90)
        return pop(space, registers, ((op & 15) << 8 | next_opcode(opcodes)) << 4);
    else if (op < 0xa0)
        *sp = registers->r[op & 15];
    else if (op < 0xb0)
        return pop(space, registers, ((2U << (op & 7)) - 1) << 4 | (op & 8 ? 1U << LR : 0));
    else if (op == 0xb1)
        return pop(space, registers, next_opcode(opcodes) & 15);
    else if (op == 0xb2)
        *sp += 0x204 + 4 * read_uleb(opcodes);
    else if (op == 0xb3 || op == 0xc8 || op == 0xc9) /* Floating-point registers. */
        *sp += 8 * ((next_opcode(opcodes) & 15) + 1) + (op == 0xb3 ? 4 : 0);
    else if ((op & 0xf8) == 0xb8 || (op & 0xf8) == 0xd0)
        *sp += 8 * ((op & 7) + 1) + (op < 0xc0 ? 4 : 0);
    else
        return false;
    return true;
}

bool arm_table_step(const AddressSpace *space, Cursor *frame)
{
    uint64_t entry = find_entry(space, cursor_address(space, frame));
    Opcodes opcodes = {0};
    Registers caller = frame->registers;
    if (!entry || !read_opcodes(space, entry, &opcodes))
        return false;
    caller.r[PC] = 0;
    for (unsigned op = 0; (op = next_opcode(&opcodes)) != FINISH;)
        if (!run_opcode(space, op, &opcodes, &caller))
            return false;
    caller.pc = caller.r[PC] ? caller.r[PC] : caller.r[LR];
    /* The tables hold only at calls, so one that was interrupted elsewhere may come out wrong. */
    if (!calls_may_return_to(space, caller.pc) || caller.pc == frame->registers.pc)
        return false;
    *frame = (Cursor){.registers = caller};
    return true;
}

/* What one instruction does to the stack. */
typedef struct {
    unsigned length;
    unsigned pushed;   /* A bit for each register. */
    uint32_t reserved; /* Bytes. */
    bool sets_fp;
    uint32_t fp_offset; /* From the stack pointer. */
    bool calls;
} StackEffect;

static uint32_t rotate_right(uint32_t value, unsigned count)
{
    return count ? value >> count | value << (32 - count) : value;
}

static StackEffect decode_wide_thumb(uint32_t first, uint32_t second)
{
    StackEffect effect = {.length = 4};
    uint32_t constant = (first & 0x400) << 1 | (second & 0x7000) >> 4 | (second & 0xff);
    bool to_sp = (second & 0x8f00) == 0x0d00;
    if (first == 0xe92d)
        effect.pushed = second;
    else if (first == 0xf84d && (second & 0xfff) == 0xd04) /* str rN, [sp, #-4]! */
        effect.pushed = 1U << (second >> 12);
    else if ((first & 0xffbf) == 0xed2d) /* vpush */
        effect.reserved = (second & 0xff) * 4;
    else if ((first & 0xfbff) == 0xf2ad && to_sp) /* subw sp */
        effect.reserved = constant;
    else if ((first & 0xfbef) == 0xf1ad && to_sp) /* sub.w sp */
        effect.reserved =
            constant < 0x100 ? constant : rotate_right(0x80 | (constant & 0x7f), constant >> 7);
    else
        effect.calls = (first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000;
    return effect;
}

static StackEffect decode_thumb(const AddressSpace *space, uint64_t address)
{
    uint32_t code = (uint32_t)address_space_number(space, address, 2);
    StackEffect effect = {.length = 2};
    if (code >= 0xe800)
        return decode_wide_thumb(code, (uint32_t)address_space_number(space, address + 2, 2));
    if ((code & 0xfe00) == 0xb400)
        effect.pushed = (code & 0xff) | (code & 0x100 ? 1U << LR : 0);
    else if ((code & 0xff80) == 0xb080) /* sub sp */
        effect.reserved = (code & 0x7f) * 4;
    else if ((code & 0xff00) == 0xaf00) /* add r7, sp */
        effect = (StackEffect){.length = 2, .sets_fp = true, .fp_offset = (code & 0xff) * 4};
    else
        effect.calls = (code & 0xff87) == 0x4780;
    return effect;
}

static StackEffect decode_arm(const AddressSpace *space, uint64_t address)
{
    uint32_t code = (uint32_t)address_space_number(space, address, 4);
    uint32_t constant = rotate_right(code & 0xff, (code >> 8 & 15) * 2);
    StackEffect effect = {.length = 4};
    if (code >> 16 == 0xe92d)
        effect.pushed = code & 0xffff;
    else if ((code & 0xffff0fff) == 0xe52d0004) /* str rN, [sp, #-4]! */
        effect.pushed = 1U << (code >> 12 & 15);
    else if ((code & 0xffbf0e00) == 0xed2d0a00) /* vpush */
        effect.reserved = (code & 0xff) * 4;
    else if (code >> 12 == 0xe24dd) /* sub sp */
        effect.reserved = constant;
    else if (code >> 12 == 0xe28db || code == 0xe1a0b00d) /* add fp, sp; mov fp, sp */
        effect = (StackEffect){4, .sets_fp = true, .fp_offset = code == 0xe1a0b00d ? 0 : constant};
    else
        effect.calls = (code & 0x0f000000) == 0x0b000000 || (code & 0x0ffffff0) == 0x012fff30;
    return effect;
}

static StackEffect decode(const AddressSpace *space, uint64_t address, bool thumb)
{
    return thumb ? decode_thumb(space, address) : decode_arm(space, address);
}

/* Depths are in bytes below the caller's stack pointer; 0 for none. */
typedef struct {
    uint32_t size;
    uint32_t saved[PC + 1];
    uint32_t fp_depth;
} FrameLayout;

static FrameLayout read_prologue(const AddressSpace *space, uint64_t start, uint64_t pc)
{
    FrameLayout layout = {0};
    uint64_t end = MIN(pc & ~UINT64_C(1), start + LONGEST_PROLOGUE);
    StackEffect effect = {0};
    for (uint64_t at = start; at < end && !effect.calls; at += effect.length) {
        effect = decode(space, at, pc & 1);
        for (int number = PC; number >= 0; number--) {
            if (effect.pushed >> number & 1) {
                layout.size += 4;
                layout.saved[number] = layout.size;
            }
        }
        layout.size += effect.reserved;
        if (effect.sets_fp && !layout.fp_depth)
            layout.fp_depth = layout.size - effect.fp_offset;
    }
    return layout;
}

/* Steps as if the caller's stack pointer is TOP. */
static bool try_layout(const AddressSpace *space, const FrameLayout *layout, uint64_t top,
                       Cursor *frame)
{
    Registers caller = frame->registers;
    for (int number = 4; number <= LR; number++)
        if (layout->saved[number] &&
            !corefile_word(space->core, top - layout->saved[number], &caller.r[number]))
            return false;
    caller.r[SP] = top;
    caller.pc = caller.r[LR];
    if (!(layout->saved[LR] || frame->interrupted) || top < frame->registers.r[SP] ||
        !calls_may_return_to(space, caller.pc))
        return false;
    *frame = (Cursor){.registers = caller, .guessed = true};
    return true;
}

static bool try_start(const AddressSpace *space, uint64_t start, Cursor *frame)
{
    const Registers *own = &frame->registers;
    FrameLayout layout = read_prologue(space, start, own->pc);
    uint64_t fp = own->r[own->pc & 1 ? THUMB_FP : ARM_FP];
    /* A function that calls alloca() keeps a frame pointer, but r7 may also be any variable. */
    return (layout.fp_depth && fp >= own->r[SP] &&
            try_layout(space, &layout, fp + layout.fp_depth, frame)) ||
           try_layout(space, &layout, own->r[SP] + layout.size, frame);
}

/* The nearest instruction before BEFORE, and not before LIMIT, that saves the return address. */
static uint64_t find_push(const AddressSpace *space, uint64_t before, uint64_t limit, bool thumb)
{
    unsigned stride = thumb ? 2 : 4;
    for (uint64_t at = before - stride; at >= limit && address_space_is_code(space, at);
         at -= stride) {
        if (!(decode(space, at, thumb).pushed >> LR & 1))
            continue;
        /* A variadic function first pushes its arguments, which end with r3. */
        unsigned earlier = decode(space, at - stride, thumb).pushed;
        return earlier >> 3 == 1 ? at - stride : at;
    }
    return 0;
}

/* Whether FRAME was interrupted in a function that has not saved lr; if so, where that starts. */
static bool find_leaf_start(const AddressSpace *space, const Cursor *frame, uint64_t push,
                            uint64_t *start)
{
    uint64_t pc = frame->registers.pc & ~UINT64_C(1);
    uint64_t lr = frame->registers.r[LR];
    uint64_t target = 0;
    if (!frame->interrupted || !calls_precede(space, lr, &target) ||
        (push && lr > push && lr <= pc + 1))
        return false;
    target &= ~UINT64_C(1);
    if (target > push && target <= pc) {
        *start = target;
        return true;
    }
    /* It was reached through a pointer. If the push was its own, lr is still in the frame. */
    FrameLayout layout = push ? read_prologue(space, push, frame->registers.pc) : (FrameLayout){0};
    uint64_t slot = frame->registers.r[SP] + layout.size - layout.saved[LR];
    *start = pc;
    return !push || address_space_number(space, slot, 4) != lr;
}

bool arm_prologue_step(const AddressSpace *space, Cursor *frame)
{
    uint64_t pc = frame->registers.pc & ~UINT64_C(1);
    bool thumb = frame->registers.pc & 1;
    uint64_t start = 0;
    uint64_t end = 0;
    if (address_space_function(space, cursor_address(space, frame), &start, &end) &&
        try_start(space, start, frame))
        return true;

    uint64_t limit = start ? start : MAX(pc, LONGEST_FUNCTION + 4) - LONGEST_FUNCTION;
    uint64_t push = find_push(space, pc, limit, thumb);
    if (find_leaf_start(space, frame, push, &start) && try_start(space, start, frame))
        return true;
    for (int tries = 0; push && tries < MOST_STARTS_TRIED; tries++) {
        if (try_start(space, push, frame))
            return true;
        push = find_push(space, push, limit, thumb);
    }
    return false;
}
