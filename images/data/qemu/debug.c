/* Lets the plugin's debugger look at a guest, through QEMU's own code for gdb. */
#include "guest.h"

#include "debug.h"
#include "exact.h"
#include "exec/gdbstub.h"
#include "gdbstub/user.h"
#include "qemu/plugin.h"
#include "user/signal.h"

WRAP(gdb_handlesig);
WRAP(gdb_register_coprocessor);

int gdb_target_signal_to_gdb(int signal); /* Its header is private to QEMU's stub. */

enum {
    MOST_FEATURES = 8,
    THREAD_POINTER = 1000, /* A register number beyond all of QEMU's. */
};

/* ARM's thread pointer, under the name that gdb knows. On x86 it is a general register. */
#if defined(TARGET_AARCH64)
#define THREAD_POINTER_FEATURE                                                                     \
    "<feature name='org.gnu.gdb.aarch64.tls'>"                                                     \
    "<reg name='tpidr' bitsize='64' type='data_ptr' regnum='1000'/></feature>"
#elif defined(TARGET_ARM)
#define THREAD_POINTER_FEATURE                                                                     \
    "<feature name='org.gnu.gdb.arm.tls'>"                                                         \
    "<reg name='tpidruro' bitsize='32' type='data_ptr' regnum='1000'/></feature>"
#else
#define THREAD_POINTER_FEATURE ""
#endif

void (*farm_debug_on_signal)(const GuestSignal *signal);

static GDBFeature features[MOST_FEATURES]; /* The first CPU's, beyond its general registers. */
static size_t feature_count;

/* ARM's hundreds of system registers are left out: a program can read hardly any of them. */
void __wrap_gdb_register_coprocessor(CPUState *cpu, gdb_get_reg_cb get, gdb_set_reg_cb set,
                                     const GDBFeature *feature, int position)
{
    static const CPUState *first;

    first = first ?: cpu;
    if (cpu == first && !exact_running && feature_count < MOST_FEATURES &&
        strcmp(feature->xmlname, "system-registers.xml") != 0)
        features[feature_count++] = *feature;
    __real_gdb_register_coprocessor(cpu, get, set, feature, position);
}

int __wrap_gdb_handlesig(CPUState *cpu, int signal, const char *reason, void *info, int size)
{
    const target_siginfo_t *details = info;

    if (farm_debug_on_signal && details)
        farm_debug_on_signal(&(GuestSignal){
            .number = signal == TARGET_SIGABRT ? SIGABRT : target_to_host_signal(signal),
            .gdb_number = gdb_target_signal_to_gdb(signal),
            .is_fault = details == &get_task_state(cpu)->sync_signal.info,
            .address = details->_sifields._sigfault._addr,
            .info = details,
            .info_size = size,
        });
    return __real_gdb_handlesig(cpu, signal, reason, info, size);
}

bool farm_debug_signal_is_due(void)
{
    return get_task_state(thread_cpu)->signal_pending;
}

bool farm_debug_calls_helper(const void *handle)
{
    return ((const struct qemu_plugin_insn *)handle)->calls_helpers;
}

static char *describe_target(void)
{
    GString *text = g_string_new("<?xml version='1.0'?><!DOCTYPE target SYSTEM 'gdb-target.dtd'>");

    g_string_append_printf(text,
                           "<target><architecture>%s</architecture><osabi>GNU/Linux</osabi>"
                           "<xi:include href='%s'/>",
                           thread_cpu->cc->gdb_arch_name(thread_cpu),
                           thread_cpu->cc->gdb_core_xml_file);
    for (size_t i = 0; i < feature_count; i++)
        g_string_append_printf(text, "<xi:include href='%s'/>", features[i].xmlname);
    return g_string_free(g_string_append(text, THREAD_POINTER_FEATURE "</target>"), FALSE);
}

const char *farm_debug_description(const char *name)
{
    static const char *target;

    if (strcmp(name, "target.xml") == 0)
        return target = target ?: describe_target();
    if (strcmp(name, thread_cpu->cc->gdb_core_xml_file) == 0)
        return gdb_find_static_feature(name)->xml;
    for (size_t i = 0; i < feature_count; i++)
        if (strcmp(name, features[i].xmlname) == 0)
            return features[i].xml;
    return NULL;
}

static CPUState *cpu_of(int tid)
{
    CPUState *cpu = NULL;

    CPU_FOREACH (cpu)
        if (get_task_state(cpu)->ts_tid == tid)
            break;
    return cpu;
}

GuestRegisters farm_debug_registers(int tid)
{
    CPUState *cpu = cpu_of(tid);
    if (!cpu)
        return (GuestRegisters){0};

    const CPUArchState *env = cpu_env(cpu);
    uint64_t pc = cpu->cc->get_pc(cpu);
#if defined(TARGET_AARCH64)
    return (GuestRegisters){pc, env->xregs[31], env->cp15.tpidr_el[0], env->xregs[0]};
#elif defined(TARGET_ARM)
    return (GuestRegisters){pc, env->regs[13], env->cp15.tpidrro_el[0], env->regs[0]};
#elif defined(TARGET_X86_64)
    return (GuestRegisters){pc, env->regs[R_ESP], env->segs[R_FS].base, env->regs[R_EDI]};
#else
    uint32_t argument = 0;
    farm_debug_read(env->regs[R_ESP] + sizeof argument, &argument, sizeof argument, false);
    return (GuestRegisters){pc, env->regs[R_ESP], env->segs[R_GS].base, argument};
#endif
}

size_t farm_debug_register(int tid, int number, void *into, size_t room)
{
    CPUState *cpu = cpu_of(tid);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    abi_ulong thread_pointer = farm_debug_registers(tid).thread_pointer;

    if (cpu && number == THREAD_POINTER)
        g_byte_array_append(bytes, (const guint8 *)&thread_pointer, sizeof thread_pointer);
    else if (cpu && number >= 0)
        gdb_read_register(cpu, bytes, number);
    for (int i = 0; cpu && number < 0 && i < cpu->gdb_num_g_regs; i++)
        gdb_read_register(cpu, bytes, i);
    if (bytes->len == 0 || bytes->len > room)
        return 0;
    memcpy(into, bytes->data, bytes->len);
    return bytes->len;
}

/* It reads as another process would, since a page past the end of a mapped file would fault. */
size_t farm_debug_read(uint64_t address, void *into, size_t size, bool forced)
{
    size_t done = 0;

    for (size_t part = 0; done < size && address + done <= GUEST_ADDR_MAX; done += part) {
        abi_ulong at = address + done;
        int flags = page_get_flags(at);
        part = MIN(size - done, TARGET_PAGE_SIZE - at % TARGET_PAGE_SIZE);
        struct iovec to = {(char *)into + done, part}, from = {g2h_untagged(at), part};
        if ((flags & PAGE_READ) && (flags & PAGE_ANON))
            memcpy(to.iov_base, from.iov_base, part);
        else if (flags & PAGE_READ
                     ? process_vm_readv(getpid(), &to, 1, &from, 1, 0) != part
                     : !forced || cpu_memory_rw_debug(thread_cpu, at, to.iov_base, part, false) < 0)
            break;
    }
    return done;
}

size_t farm_debug_auxv(void *into, size_t room)
{
    const struct image_info *image = get_task_state(thread_cpu)->info;
    return farm_debug_read(image->saved_auxv, into, MIN(image->auxv_len, room), false);
}

const char *farm_debug_program(void)
{
    return real_exec_path;
}

bool farm_debug_write(uint64_t address, const void *data, size_t size)
{
    return address <= GUEST_ADDR_MAX &&
           cpu_memory_rw_debug(thread_cpu, address, (void *)data, size, true) == 0;
}

void farm_debug_dump_core(int tid)
{
    static const struct target_sigaction default_action;

    farm_debug_on_signal = NULL;
    farm_thread_enter(cpu_of(tid) ?: thread_cpu);
    get_task_state(thread_cpu)->signal_pending = 0;
    do_sigaction(TARGET_SIGTRAP, &default_action, NULL, 0);
    farm_signal_die(SIGTRAP);
}
