/* A runtime's stack mixes compiled code, which has unwind tables, with signal frames, generated
 * code and, after a wild jump, no code at all. libdw's own unwinder stops or strays at each of
 * those, so it only reads the tables here. For every frame, the surest way that applies is taken:
 *
 *   1. a signal trampoline gives the interrupted registers;
 *   2. DWARF tables, then on arm32 the exception tables and the function's prologue;
 *   3. a function that was interrupted may not have made a frame yet;
 *   4. the frame pointer;
 *   5. a scan of the stack.
 *
 * The last three are guesses, so what they find must follow a call that could have led here. */
#include "triage/unwind/walk.h"

#include "triage/unwind/calls.h"
#include "triage/unwind/step.h"

enum {
    MOST_FRAMES = 256,
    MOST_SCANNED_WORDS = 4096,
    STEPS_TO_CONFIRM = 4,
    LONGEST_ENTRY_CODE = 64,
    SIGINFO_SIZE = 128,
    HIGHEST_SIGNAL = 64,
};

static uint64_t stack_pointer(const Space *space, const Cursor *frame)
{
    return frame->registers.r[space->machine->sp];
}

/* Where the registers are, in the signal frame at SP. */
static uint64_t find_context(const Space *space, uint64_t sp, bool *with_info)
{
    uint64_t first = space_number(space, sp, 4);
    *with_info = true;
    switch (space->machine->arch) {
    case ARCH_ARM32:
        *with_info = first >= 1 && first <= HIGHEST_SIGNAL;
        return sp + (*with_info ? SIGINFO_SIZE : 0) + 32;
    case ARCH_X86_32:
        *with_info = space_number(space, sp + 4, 4) == sp + 12;
        return *with_info ? sp + 12 + SIGINFO_SIZE + 20 : sp + 4;
    case ARCH_X86_64:
        return sp + 40;
    default:
        return sp + SIGINFO_SIZE + 184;
    }
}

static bool signal_step(const Space *space, Cursor *frame, RawFrame *raw)
{
    const Machine *machine = space->machine;
    raw->context = find_context(space, stack_pointer(space, frame), &raw->with_info);
    const uint8_t *words =
        dump_bytes(space->dump, raw->context, machine->context_words * machine->word);
    if (words)
        *frame = (Cursor){machine_context_registers(machine, words), .interrupted = true};
    return words != NULL;
}

static bool return_to(const Space *space, Cursor *frame, uint64_t pc, uint64_t sp)
{
    frame->registers.pc = pc;
    frame->registers.r[space->machine->sp] = sp;
    frame->interrupted = false;
    frame->guessed = true;
    return true;
}

static bool is_generated(const Space *space, uint64_t pc)
{
    uint64_t address = machine_code_address(space->machine, pc);
    return space_is_code(space, address) && !space_module(space, address);
}

static bool leaf_step(const Space *space, Cursor *frame)
{
    const Machine *machine = space->machine;
    uint64_t sp = stack_pointer(space, frame);
    if (!frame->interrupted)
        return false;
    if (machine->lr == NO_REGISTER) {
        uint64_t pc = space_number(space, sp, machine->word);
        return calls_may_return_to(space, pc) && return_to(space, frame, pc, sp + machine->word);
    }
    uint64_t lr = frame->registers.r[machine->lr];
    uint64_t record = frame->registers.r[machine->fp];
    /* The link register may be in a frame record already, or left from a call that has returned. */
    if (!calls_may_return_to(space, lr) ||
        (space_is_code(space, cursor_address(space, frame)) &&
         (is_generated(space, lr) ||
          space_number(space, record + machine->word, machine->word) == lr)))
        return false;
    /* QEMU's vDSO for arm32 pushes r7 and lr around each system call. */
    const Module *module = space_module(space, cursor_address(space, frame));
    if (machine->arch == ARCH_ARM32 && module && module->is_vdso &&
        space_number(space, sp + 4, 4) == lr) {
        frame->registers.r[7] = space_number(space, sp, 4);
        sp += 8;
    }
    return return_to(space, frame, lr, sp);
}

static bool frame_pointer_step(const Space *space, Cursor *frame)
{
    const Machine *machine = space->machine;
    uint64_t sp = stack_pointer(space, frame);
    uint64_t record = frame->registers.r[machine->fp];
    uint64_t outer = 0;
    uint64_t pc = 0;
    if (record < sp || record % machine->word ||
        dump_segment(space->dump, record) != dump_segment(space->dump, sp) ||
        !dump_word(space->dump, record, &outer) ||
        !dump_word(space->dump, record + machine->word, &pc))
        return false;
    /* Interpreters push return addresses that follow no call. */
    if (!calls_may_return_to(space, pc) && !(is_generated(space, pc) && outer > record))
        return false;
    frame->registers.r[machine->fp] = outer;
    return return_to(space, frame, pc, record + 2 * machine->word);
}

static Step table_step(const Space *space, Cursor *frame)
{
    Step step = cfi_step(space, frame);
    if (step == STEP_UNKNOWN && space->machine->arch == ARCH_ARM32 && arm_table_step(space, frame))
        return STEP_MADE;
    return step;
}

/* A return address that an earlier call left behind seldom has its callers above it still. */
static bool unwinds_on(const Space *space, Cursor frame)
{
    for (int i = 0; i < STEPS_TO_CONFIRM; i++) {
        if (calls_is_trampoline(space, frame.registers.pc, false))
            return true;
        Step step = table_step(space, &frame);
        if (step != STEP_MADE)
            return step != STEP_FAILED;
        if (!calls_may_return_to(space, frame.registers.pc))
            return is_generated(space, frame.registers.pc);
    }
    return true;
}

/* Whether CALLER, just found by a scan, holds up, with or without a saved frame pointer under it.
 */
static bool confirm(const Space *space, Cursor *caller)
{
    const Machine *machine = space->machine;
    if (unwinds_on(space, *caller))
        return true;
    uint64_t below = stack_pointer(space, caller) - 2 * machine->word;
    caller->registers.r[machine->fp] = space_number(space, below, machine->word);
    return unwinds_on(space, *caller);
}

/* The C library leaves many calls through pointers on a stack, and none of them to generated code.
 */
static bool is_in_c_library(const Space *space, uint64_t pc)
{
    const Module *module = space_module(space, machine_code_address(space->machine, pc));
    return module && (strstr(module->guest, "/libc.so") || strstr(module->guest, "/ld-linux") ||
                      strstr(module->guest, "/ld-musl"));
}

/* STRICT takes only a direct call of the frame's own function. */
static bool scan_step(const Space *space, Cursor *frame, bool strict)
{
    unsigned word = space->machine->word;
    uint64_t address = cursor_address(space, frame);
    uint64_t slot = stack_pointer(space, frame) / word * word;
    uint64_t pc = 0;
    /* After a jump to nowhere, nothing is known of the function that made it. */
    bool lost = !space_is_code(space, address);
    bool generated = is_generated(space, address);

    for (int i = 0; i < MOST_SCANNED_WORDS && dump_word(space->dump, slot, &pc); i++) {
        Cursor caller = *frame;
        uint64_t target = 0;
        slot += word;
        if (calls_precede(space, pc, &target) && !(generated && is_in_c_library(space, pc)) &&
            (target ? lost || calls_may_reach(space, target, address) : !strict) &&
            return_to(space, &caller, pc, slot) && confirm(space, &caller)) {
            *frame = caller;
            return true;
        }
    }
    return false;
}

static bool guess_step(const Space *space, Cursor *frame)
{
    uint64_t address = cursor_address(space, frame);
    uint64_t entry = machine_code_address(space->machine, dump_auxv(space->dump, AT_ENTRY));
    if (address - entry < LONGEST_ENTRY_CODE && !frame->interrupted)
        return false;
    if (space->machine->arch == ARCH_ARM32 && space_is_code(space, address) &&
        space_bytes(space, address, 1) && arm_prologue_step(space, frame))
        return true;
    return leaf_step(space, frame) || frame_pointer_step(space, frame) ||
           scan_step(space, frame, false);
}

static bool moved_outward(const Space *space, const Cursor *frame, const Cursor *caller)
{
    uint64_t from = stack_pointer(space, frame);
    uint64_t to = stack_pointer(space, caller);
    if (caller->interrupted)
        return true;
    if (!space_is_code(space, cursor_address(space, caller)) &&
        !calls_is_trampoline(space, caller->registers.pc, false))
        return false;
    /* A runtime may switch to a stack anywhere, but only a leaf has no frame at all. */
    return to != from || (frame->interrupted || caller->registers.pc != frame->registers.pc);
}

static bool step(const Space *space, Cursor *frame)
{
    Cursor caller = *frame;
    Step result = table_step(space, &caller);
    if (result == STEP_OUTERMOST)
        return false;
    if (result == STEP_MADE && moved_outward(space, frame, &caller)) {
        bool called = caller.interrupted || is_generated(space, caller.registers.pc) ||
                      calls_may_return_to(space, caller.registers.pc);
        /* Mono leaves a signal handler by faking a call from the instruction that faulted. */
        if (!called)
            caller.interrupted = caller.guessed = true;
        if (called || !frame->guessed) {
            *frame = caller;
            return true;
        }
    }
    if (result == STEP_UNKNOWN || frame->guessed)
        return guess_step(space, frame);
    /* Tables that lead nowhere mean an overwritten stack, or assembly that pushes a register and
     * does not say so, as glibc's memcpy for x86-32 does. */
    return frame->interrupted && scan_step(space, frame, true);
}

/* Whether the step from CALLEE led to a fault that Mono had caught, and not to the made-up return
 * address that ends a coroutine's stack. */
static bool is_caught_by_mono(const Space *space, const RawFrame *callee, const Cursor *frame)
{
    const Module *module = space_module(space, callee->address);
    const char *name = module ? strrchr(module->guest, '/') : NULL;
    return frame->interrupted && frame->guessed && name &&
           (g_str_has_prefix(name, "/mono") || g_str_has_prefix(name, "/libmono"));
}

GArray *walk_thread(const Space *space, const DumpThread *thread)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(RawFrame));
    Cursor frame = {thread->registers, .interrupted = true};

    for (bool more = true; more && frames->len < MOST_FRAMES;) {
        RawFrame raw = {.pc = machine_code_address(space->machine, frame.registers.pc)};
        raw.signal = calls_is_trampoline(space, frame.registers.pc, frame.interrupted);
        raw.address = raw.signal ? raw.pc : cursor_address(space, &frame);
        more = raw.signal ? signal_step(space, &frame, &raw) : step(space, &frame);
        g_array_append_val(frames, raw);
        if (more && is_caught_by_mono(space, &raw, &frame))
            g_array_append_vals(frames, &(RawFrame){.signal = true}, 1);
    }
    return frames;
}
