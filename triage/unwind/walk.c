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

static uint64_t stack_pointer(const AddressSpace *space, const Cursor *frame)
{
    return frame->registers.r[space->abi->sp];
}

/* Where the registers are, in the signal frame at SP. */
static uint64_t find_context(const AddressSpace *space, uint64_t sp, bool *with_info)
{
    uint64_t first = address_space_number(space, sp, 4);
    *with_info = true;
    switch (space->abi->arch) {
    case ARCH_ARM32:
        *with_info = first >= 1 && first <= HIGHEST_SIGNAL;
        return sp + (*with_info ? SIGINFO_SIZE : 0) + 32;
    case ARCH_X86_32:
        *with_info = address_space_number(space, sp + 4, 4) == sp + 12;
        return *with_info ? sp + 12 + SIGINFO_SIZE + 20 : sp + 4;
    case ARCH_X86_64:
        return sp + 40;
    default:
        return sp + SIGINFO_SIZE + 184;
    }
}

static bool signal_step(const AddressSpace *space, Cursor *frame, RawFrame *raw)
{
    const Abi *abi = space->abi;
    raw->context = find_context(space, stack_pointer(space, frame), &raw->with_info);
    const uint8_t *words =
        corefile_bytes(space->core, raw->context, abi->context_words * abi->word);
    if (words)
        *frame = (Cursor){abi_context_registers(abi, words), .interrupted = true};
    return words != NULL;
}

static bool return_to(const AddressSpace *space, Cursor *frame, uint64_t pc, uint64_t sp)
{
    frame->registers.pc = pc;
    frame->registers.r[space->abi->sp] = sp;
    frame->interrupted = false;
    frame->guessed = true;
    return true;
}

static bool is_generated(const AddressSpace *space, uint64_t pc)
{
    uint64_t address = abi_code_address(space->abi, pc);
    return address_space_is_code(space, address) && !address_space_module(space, address);
}

static bool leaf_step(const AddressSpace *space, Cursor *frame)
{
    const Abi *abi = space->abi;
    uint64_t sp = stack_pointer(space, frame);
    if (!frame->interrupted)
        return false;
    if (abi->lr == NO_REGISTER) {
        uint64_t pc = address_space_number(space, sp, abi->word);
        return calls_may_return_to(space, pc) && return_to(space, frame, pc, sp + abi->word);
    }
    uint64_t lr = frame->registers.r[abi->lr];
    uint64_t record = frame->registers.r[abi->fp];
    /* The link register may be in a frame record already, or left from a call that has returned. */
    if (!calls_may_return_to(space, lr) ||
        (address_space_is_code(space, cursor_address(space, frame)) &&
         (is_generated(space, lr) ||
          address_space_number(space, record + abi->word, abi->word) == lr)))
        return false;
    /* QEMU's vDSO for arm32 pushes r7 and lr around each system call. */
    const Module *module = address_space_module(space, cursor_address(space, frame));
    if (abi->arch == ARCH_ARM32 && module && module->is_vdso &&
        address_space_number(space, sp + 4, 4) == lr) {
        frame->registers.r[7] = address_space_number(space, sp, 4);
        sp += 8;
    }
    return return_to(space, frame, lr, sp);
}

static bool frame_pointer_step(const AddressSpace *space, Cursor *frame)
{
    const Abi *abi = space->abi;
    uint64_t sp = stack_pointer(space, frame);
    uint64_t record = frame->registers.r[abi->fp];
    uint64_t outer = 0;
    uint64_t pc = 0;
    if (record < sp || record % abi->word ||
        corefile_segment(space->core, record) != corefile_segment(space->core, sp) ||
        !corefile_word(space->core, record, &outer) ||
        !corefile_word(space->core, record + abi->word, &pc))
        return false;
    /* Interpreters push return addresses that follow no call. */
    if (!calls_may_return_to(space, pc) && !(is_generated(space, pc) && outer > record))
        return false;
    frame->registers.r[abi->fp] = outer;
    return return_to(space, frame, pc, record + 2 * abi->word);
}

static StepResult table_step(const AddressSpace *space, Cursor *frame)
{
    StepResult step = cfi_step(space, frame);
    if (step == STEP_UNKNOWN && space->abi->arch == ARCH_ARM32 && arm_table_step(space, frame))
        return STEP_MADE;
    return step;
}

/* Whether unwinding can go on from FRAME. It seldom can from a stale return address, left on the
 * stack by a call that has returned. */
static bool can_unwind_from(const AddressSpace *space, Cursor frame)
{
    for (int i = 0; i < STEPS_TO_CONFIRM; i++) {
        if (calls_is_trampoline(space, frame.registers.pc, false))
            return true;
        StepResult step = table_step(space, &frame);
        if (step != STEP_MADE)
            return step != STEP_FAILED;
        if (!calls_may_return_to(space, frame.registers.pc))
            return is_generated(space, frame.registers.pc);
    }
    return true;
}

/* Whether unwinding can go on from CALLER, which a scan found: as it is, or with the word under its
 * return address as the frame pointer.
 */
static bool confirm(const AddressSpace *space, Cursor *caller)
{
    const Abi *abi = space->abi;
    if (can_unwind_from(space, *caller))
        return true;
    uint64_t below = stack_pointer(space, caller) - 2 * abi->word;
    caller->registers.r[abi->fp] = address_space_number(space, below, abi->word);
    return can_unwind_from(space, *caller);
}

/* The C library leaves many stale return addresses on a stack. It never calls generated code, so
 * they are skipped when looking for the caller of such code.
 */
static bool is_in_c_library(const AddressSpace *space, uint64_t pc)
{
    const Module *module = address_space_module(space, abi_code_address(space->abi, pc));
    return module && (strstr(module->guest, "/libc.so") || strstr(module->guest, "/ld-linux") ||
                      strstr(module->guest, "/ld-musl"));
}

/* STRICT takes only a direct call of the frame's own function. */
static bool scan_step(const AddressSpace *space, Cursor *frame, bool strict)
{
    unsigned word = space->abi->word;
    uint64_t address = cursor_address(space, frame);
    uint64_t slot = stack_pointer(space, frame) / word * word;
    uint64_t pc = 0;
    /* After a jump to nowhere, nothing is known of the function that made it. */
    bool lost = !address_space_is_code(space, address);
    bool generated = is_generated(space, address);

    for (int i = 0; i < MOST_SCANNED_WORDS && corefile_word(space->core, slot, &pc); i++) {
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

static bool guess_step(const AddressSpace *space, Cursor *frame)
{
    uint64_t address = cursor_address(space, frame);
    uint64_t entry = abi_code_address(space->abi, corefile_auxv(space->core, AT_ENTRY));
    if (address - entry < LONGEST_ENTRY_CODE && !frame->interrupted)
        return false;
    if (space->abi->arch == ARCH_ARM32 && address_space_is_code(space, address) &&
        address_space_bytes(space, address, 1) && arm_prologue_step(space, frame))
        return true;
    return leaf_step(space, frame) || frame_pointer_step(space, frame) ||
           scan_step(space, frame, false);
}

static bool moved_outward(const AddressSpace *space, const Cursor *frame, const Cursor *caller)
{
    uint64_t from = stack_pointer(space, frame);
    uint64_t to = stack_pointer(space, caller);
    if (caller->interrupted)
        return true;
    if (!address_space_is_code(space, cursor_address(space, caller)) &&
        !calls_is_trampoline(space, caller->registers.pc, false))
        return false;
    /* A runtime may switch to a stack anywhere, but only a leaf has no frame at all. */
    return to != from || (frame->interrupted || caller->registers.pc != frame->registers.pc);
}

static bool step(const AddressSpace *space, Cursor *frame)
{
    Cursor caller = *frame;
    StepResult result = table_step(space, &caller);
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
static bool is_caught_by_mono(const AddressSpace *space, const RawFrame *callee,
                              const Cursor *frame)
{
    const Module *module = address_space_module(space, callee->address);
    const char *name = module ? strrchr(module->guest, '/') : NULL;
    return frame->interrupted && frame->guessed && name &&
           (g_str_has_prefix(name, "/mono") || g_str_has_prefix(name, "/libmono"));
}

GArray *walk_thread(const AddressSpace *space, const CoreThread *thread)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(RawFrame));
    Cursor frame = {thread->registers, .interrupted = true};

    for (bool more = true; more && frames->len < MOST_FRAMES;) {
        RawFrame raw = {.pc = abi_code_address(space->abi, frame.registers.pc)};
        raw.signal = calls_is_trampoline(space, frame.registers.pc, frame.interrupted);
        raw.address = raw.signal ? raw.pc : cursor_address(space, &frame);
        more = raw.signal ? signal_step(space, &frame, &raw) : step(space, &frame);
        g_array_append_val(frames, raw);
        if (more && is_caught_by_mono(space, &raw, &frame))
            g_array_append_vals(frames, &(RawFrame){.signal = true}, 1);
    }
    return frames;
}
