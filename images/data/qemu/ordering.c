/* Tracked translations (ordering.h). After QEMU has turned an instruction into its intermediate
 * code, this follows the flow of data through that code, and adds calls to the tracker. The calls'
 * arguments hold the pc as a constant, so these blocks are not kept for warm starts. */
#include "guest.h"

#include "exec/translator.h"
#include "machine.h"
#include "ordering.h"
#include "tcg/tcg-internal.h"
#include "tcg/tcg-op-common.h"

#include "exec/helper-head.h.inc"

WRAP(translator_loop);
WRAP(tcg_gen_mb);
WRAP(setup_rt_frame);

enum {
    TRACKING_SHIFT = 20, /* In a block's cflags, where QEMU has no flag. */
    TRACKING_MASK = 7 << TRACKING_SHIFT,
};

#ifdef TARGET_ARM
#define IS_ARM true
#else
#define IS_ARM false
#endif

const GuestTracker *farm_tracker;

void farm_ordering_track(unsigned tracking)
{
    CPUState *cpu = thread_cpu;
    uint32_t change = (cpu->tcg_cflags & TRACKING_MASK) ^ tracking << TRACKING_SHIFT;

    cpu->tcg_cflags ^= change;
    if (cpu->cflags_next_tb != -1)
        cpu->cflags_next_tb = deposit32(cpu->cflags_next_tb, TRACKING_SHIFT, 3, tracking);
    if (change)
        cpu_exit(cpu); /* Blocks jump straight to others of their own kind. */
}

CallFootprint farm_ordering_footprint(int call_number)
{
    static const uint8_t footprints[512] = {
        [0 ... 511] = FOOTPRINT_WRITES,
#include "ordering_calls.h"
    };
    return (unsigned)call_number < ARRAY_SIZE(footprints) ? footprints[call_number]
                                                          : FOOTPRINT_WRITES;
}

void __wrap_setup_rt_frame(int signal, struct target_sigaction *action, target_siginfo_t *info,
                           target_sigset_t *mask, CPUArchState *env)
{
    if (farm_tracker)
        farm_tracker->signal();
    __real_setup_rt_frame(signal, action, info, mask, env);
}

#ifdef TARGET_ARCH_HAS_SETUP_FRAME
WRAP(setup_frame);

void __wrap_setup_frame(int signal, struct target_sigaction *action, target_sigset_t *mask,
                        CPUArchState *env)
{
    if (farm_tracker)
        farm_tracker->signal();
    __real_setup_frame(signal, action, mask, env);
}
#endif

/* What translated code calls. */

/* A GuestAccess, less its addresses, in one argument. */
typedef union {
    uint64_t packed;
    struct {
        uint16_t span;
        uint8_t size, ordering;
        bool store, first, on_stack;
    };
} AccessForm;

static const uint8_t *replacement; /* For the load that is under way. */

static void before_instruction(uint64_t pc, uint64_t ordering, Registers reads, Registers address,
                               Registers writes, Registers loaded)
{
    if (farm_tracker->instruction(
            &(GuestInstruction){pc, ordering, reads, address, writes, loaded}))
        farm_thread_stop(GETPC());
}

static void before_access(uint64_t pc, uint64_t address, uint64_t packed)
{
    AccessForm form = {packed};
    GuestAccess access = {pc,         address,    form.size,    form.span, form.ordering,
                          form.store, form.first, form.on_stack};

    replacement = NULL;
    if (farm_tracker->access(&access, &replacement))
        farm_thread_stop(GETPC());
}

/* HALF is 1 for the upper half of a 128-bit load. */
static uint64_t after_load(uint64_t value, uint64_t operation, uint64_t half)
{
    int size = MIN(memop_size(operation), sizeof value);

    if (!replacement)
        return value;
    value = ldn_le_p(replacement + half * sizeof value, size);
    return operation & MO_SIGN ? sextract64(value, 0, size * 8) : value;
}

#define WORD(n) dh_typemask(i64, n)
static TCGHelperInfo instruction_call = {
    .flags = TCG_CALL_NO_WG, .typemask = WORD(1) | WORD(2) | WORD(3) | WORD(4) | WORD(5) | WORD(6)};
static TCGHelperInfo access_call = {.flags = TCG_CALL_NO_WG,
                                    .typemask = WORD(1) | WORD(2) | WORD(3)};
static TCGHelperInfo load_call = {.flags = TCG_CALL_NO_RWG,
                                  .typemask = WORD(0) | WORD(1) | WORD(2) | WORD(3)};

/* Reading one instruction's intermediate code. */

#define OTHERS BIT_ULL(REGISTER_OTHERS)
#define FROM_MEMORY BIT_ULL(REGISTER_OTHERS - 1)

typedef struct {
    GuestInstruction instruction;
    Registers conditions; /* Those that decide whether parts of it are run. */
    Registers bases;      /* Of any of its accesses. */
    bool loads, stores, branches;
    unsigned span;
    Registers sources[TCG_MAX_TEMPS]; /* Of each value that it has made so far. */
} Flow;

/* The block that is being translated. */
static const TranslatorOps *target_ops;
static unsigned tracking;
static TCGv_i64 scratch;
static bool asked_for_barrier;

void __wrap_tcg_gen_mb(TCGBar kind)
{
    asked_for_barrier = true;
    __real_tcg_gen_mb(kind);
}

static unsigned outputs_of(const TCGOp *op)
{
    return op->opc == INDEX_op_call ? TCGOP_CALLO(op) : tcg_op_defs[op->opc].nb_oargs;
}

/* Its outputs, and then its inputs. */
static unsigned operands_of(const TCGOp *op)
{
    return outputs_of(op) +
           (op->opc == INDEX_op_call ? TCGOP_CALLI(op) : tcg_op_defs[op->opc].nb_iargs);
}

static bool is_access(const TCGOp *op)
{
    return op->opc >= INDEX_op_qemu_ld_i32 && op->opc <= INDEX_op_qemu_st_i128;
}

static MemOp operation_of(const TCGOp *access)
{
    return get_memop(access->args[operands_of(access)]);
}

static TCGTemp *address_of(const TCGOp *access)
{
    return arg_temp(access->args[operands_of(access) - 1]);
}

/* The state that is not in a TCG global is reached through the fixed pointer `env`. */
static Registers register_of(TCGTemp *temp)
{
    if (temp->kind == TEMP_GLOBAL && temp_idx(temp) < REGISTER_OTHERS - 1)
        return BIT_ULL(temp_idx(temp));
    return temp->kind == TEMP_GLOBAL || temp->kind == TEMP_FIXED ? OTHERS : 0;
}

/* Code that works in any page reads the pc where the architecture has a constant. */
static bool is_pc(const TCGTemp *temp)
{
    const char *name = IS_ARM ? "pc" : TARGET_LONG_BITS == 32 ? "eip" : "rip";
    return temp->kind == TEMP_GLOBAL && g_str_equal(temp->name, name);
}

static Registers stack_pointer(void)
{
    static const char *const names[] = {"sp", "r13", "rsp", "esp"};
    const char *name = names[!IS_ARM * 2 + (TARGET_LONG_BITS == 32)];

    for (TCGTemp *temp = tcg_ctx->temps; temp < tcg_ctx->temps + tcg_ctx->nb_globals; temp++)
        if (g_str_equal(temp->name, name))
            return register_of(temp);
    return 0;
}

/* Whether a helper surely uses no guest memory, and no general register but its arguments. One that
 * reads no globals cannot fault, so it makes no access. A trap ends in a system call or a signal,
 * which the plugin hears of. */
static bool only_computes(const TCGHelperInfo *helper)
{
    static const char *const harmless[] = {"vfp_",  "neon_",         "pac",
                                           "aut",   "lookup_tb_ptr", "exception_with_syndrome",
                                           "yield", "wfe",           "unaligned_access",
                                           "uadd8", "uqsub8"};

    for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
        if (g_str_has_prefix(helper->name, harmless[i]))
            return true;
    return helper->flags & TCG_CALL_NO_READ_GLOBALS;
}

static void follow_access(Flow *flow, const TCGOp *op)
{
    Registers base = flow->sources[temp_idx(address_of(op))] | register_of(address_of(op));

    flow->bases |= base;
    flow->span += memop_size(operation_of(op));
    flow->loads |= outputs_of(op) > 0;
    flow->stores |= outputs_of(op) == 0;
    if (operation_of(op) & MO_BSWAP)
        flow->instruction.ordering |= FENCE_ALL;
}

static void write_registers(Flow *flow, Registers written, Registers sources)
{
    flow->instruction.writes |= written;
    flow->instruction.loaded |= sources & FROM_MEMORY ? written : 0;
}

static void follow(Flow *flow, TCGOp *op)
{
    const TCGOpDef *definition = &tcg_op_defs[op->opc];
    bool sets_field = !definition->nb_oargs && definition->nb_iargs == 2 && !is_access(op) &&
                      !(definition->flags & TCG_OPF_BB_END);
    Registers sources = is_access(op) ? FROM_MEMORY : 0;

    /* Fields before `env` are QEMU's own. */
    if (op->opc == INDEX_op_discard || (sets_field && (intptr_t)op->args[2] < 0))
        return;
    for (unsigned i = outputs_of(op); i < operands_of(op) - sets_field; i++) {
        TCGTemp *input = arg_temp(op->args[i]);
        if (is_pc(input))
            continue;
        flow->instruction.reads |= register_of(input);
        sources |= flow->sources[temp_idx(input)] | register_of(input);
    }
    if (is_access(op))
        follow_access(flow, op);
    if (definition->flags & TCG_OPF_COND_BRANCH) {
        flow->conditions |= sources;
        flow->branches = true;
    }
    if (op->opc == INDEX_op_call && !only_computes(tcg_call_info(op)))
        flow->instruction.ordering |= FENCE_ALL | FENCE_UNTRACKED;
    if (sets_field || (op->opc == INDEX_op_call && (sources & OTHERS)))
        write_registers(flow, OTHERS, sources);
    for (unsigned i = 0; i < outputs_of(op); i++) {
        flow->sources[temp_idx(arg_temp(op->args[i]))] |= sources;
        write_registers(flow, register_of(arg_temp(op->args[i])), sources);
    }
}

/* Every result is taken to depend on every register that is read, even where QEMU has seen that it
 * is a constant: the architecture orders by such false dependencies too. The condition of an A32
 * instruction is no dependency of its address, but it is one of its results, which may stay. */
static void conclude(Flow *flow, unsigned decoded)
{
    GuestInstruction *instruction = &flow->instruction;

    instruction->ordering |= decoded;
    instruction->address = (flow->bases | (instruction->reads & ~flow->conditions)) & ~FROM_MEMORY;
    if (flow->branches)
        instruction->reads |= instruction->writes;
    if (!decoded && (asked_for_barrier || (IS_ARM && flow->loads && flow->stores)))
        instruction->ordering |= FENCE_ALL;
}

/* Adding the calls. */

static TCGTemp *constant(uint64_t value)
{
    return tcgv_i64_temp(tcg_constant_i64(value));
}

static TCGTemp *widened(TCGTemp *temp)
{
    if (temp->type != TCG_TYPE_I32)
        return temp;
    tcg_gen_extu_i32_i64(scratch, temp_tcgv_i32(temp));
    return tcgv_i64_temp(scratch);
}

static void replace_loaded(TCGOp *load)
{
    tcg_ctx->emit_before_op = QTAILQ_NEXT(load, link);
    for (unsigned half = 0; half < outputs_of(load); half++) {
        TCGTemp *output = arg_temp(load->args[half]), *wide = widened(output);
        tcg_gen_call3(after_load, &load_call, wide, wide, constant(operation_of(load)),
                      constant(half));
        if (wide != output)
            tcg_gen_extrl_i64_i32(temp_tcgv_i32(output), scratch);
    }
}

static void instrument(const Flow *flow, TCGOp *before)
{
    const GuestInstruction *instruction = &flow->instruction;
    AccessForm form = {0};

    form.span = flow->span;
    form.ordering = instruction->ordering;
    form.first = true;
    form.on_stack = flow->bases && (flow->bases & stack_pointer());
    for (TCGOp *op = QTAILQ_NEXT(before, link); op; op = QTAILQ_NEXT(op, link)) {
        if (!is_access(op))
            continue;
        form.size = memop_size(operation_of(op));
        form.store = outputs_of(op) == 0;
        tcg_ctx->emit_before_op = op;
        if (tracking & (form.store ? TRACK_STORES : TRACK_LOADS))
            tcg_gen_call3(before_access, &access_call, NULL, constant(instruction->pc),
                          widened(address_of(op)), constant(form.packed));
        if (!form.store && (tracking & TRACK_EVERY_INSTRUCTION))
            replace_loaded(op);
        form.first = false;
    }
    tcg_ctx->emit_before_op = QTAILQ_NEXT(before, link);
    if (instruction->ordering || (tracking & TRACK_EVERY_INSTRUCTION))
        tcg_gen_call6(before_instruction, &instruction_call, NULL, constant(instruction->pc),
                      constant(instruction->ordering), constant(instruction->reads),
                      constant(instruction->address), constant(instruction->writes),
                      constant(instruction->loaded));
    tcg_ctx->emit_before_op = NULL;
}

static unsigned decode(const DisasContextBase *block, vaddr pc)
{
    uint8_t bytes[15];
    size_t size = block->pc_next - pc;
    bool thumb = false;

#if defined(TARGET_ARM) && !defined(TARGET_AARCH64)
    thumb = EX_TBFLAG_AM32((CPUARMTBFlags){.flags2 = block->tb->cs_base}, THUMB);
#endif
    if (size == 0 || size > sizeof bytes || block->fake_insn ||
        !translator_st(block, bytes, pc, size))
        return FENCE_ALL | FENCE_UNTRACKED;
    return ordering_decode(bytes, size, thumb);
}

static void translate_tracked(DisasContextBase *block, CPUState *cpu)
{
    TCGOp *before = tcg_last_op();
    int count = block->num_insns;
    Flow flow = {.instruction.pc = block->pc_next};

    scratch = scratch ?: tcg_temp_new_i64();
    asked_for_barrier = false;
    target_ops->translate_insn(block, cpu);
    if (block->num_insns != count) /* x86 takes back one that crosses into the next page. */
        return;
    block->tb->size = block->pc_next - block->pc_first; /* What translator_st() may read. */
    for (TCGOp *op = QTAILQ_NEXT(before, link); op; op = QTAILQ_NEXT(op, link))
        follow(&flow, op);
    conclude(&flow, decode(block, flow.instruction.pc));
    instrument(&flow, before);
}

void __wrap_translator_loop(CPUState *cpu, TranslationBlock *handle, int *most, vaddr pc,
                            void *host_pc, const TranslatorOps *ops, DisasContextBase *block)
{
    TranslatorOps tracked = *ops;

    tracked.translate_insn = translate_tracked;
    target_ops = ops;
    tracking = (handle->cflags & TRACKING_MASK) >> TRACKING_SHIFT;
    scratch = NULL;
    __real_translator_loop(cpu, handle, most, pc, host_pc, tracking ? &tracked : ops, block);
}
