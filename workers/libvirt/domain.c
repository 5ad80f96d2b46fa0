#include "workers/libvirt/domain.h"

#include <unistd.h>

#include "base/units.h"

/* The ARM boards use memory-mapped devices, since Debian's 32-bit kernel cannot claim their PCI. */
static const struct {
    const char *arch, *vm, *console, *cpu, *features, *address;
    int64_t most_memory;
} boards[ARCH_COUNT] = {
    [ARCH_ARM32] = {"armv7l", "virt", "ttyAMA0", "cortex-a15", "", "<address type='virtio-mmio'/>",
                    3 * GIB},
    [ARCH_X86_32] = {"i686", "pc", "ttyS0", "max", "<acpi/><pae/>", "", 3 * GIB},
    [ARCH_X86_64] = {"x86_64", "pc", "ttyS0", "max", "<acpi/>", "", 256 * GIB},
    [ARCH_AARCH64] = {"aarch64", "virt", "ttyAMA0", "neoverse-n1", "",
                      "<address type='virtio-mmio'/>", 255 * GIB},
};

/* A panic or an oops restarts the machine, which libvirt turns into its end. */
#define KERNEL_OPTIONS                                                                             \
    "quiet panic=-1 oops=panic mitigations=off audit=0 nosoftlockup nmi_watchdog=0 "               \
    "cryptomgr.notests init_on_alloc=0 transparent_hugepage=madvise "                              \
    "sysctl.debug.exception-trace=0"

/* Kernel options for an emulated machine, where time is uneven, and where code at a randomised
 * address must be translated again. */
#define EMULATED_OPTIONS " nokaslr norandmaps no5lvl no_timer_check tsc=reliable lpj=1000000"

static void add(GString *xml, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add(GString *xml, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(xml, text);
}

static void add_devices(GString *xml, const VmSpec *spec, const char *folder)
{
    const char *address = boards[spec->arch].address;
    add(xml,
        "<devices><controller type='usb' model='none'/><memballoon model='none'/>"
        "<serial type='file'><source path='%s/console'/></serial>"
        "<channel type='unix'><source mode='connect' path='%s/port'/>"
        "<target type='virtio' name='farm'/></channel>",
        folder, folder);
    g_string_append_printf(xml, "<controller type='virtio-serial' ports='2'>%s</controller>",
                           address);
    for (int i = 0; spec->exports[i]; i++) {
        add(xml,
            "<filesystem type='mount' accessmode='squash' multidevs='remap'><readonly/>"
            "<source dir='%s'/><target dir='e%d'/>",
            spec->exports[i], i);
        g_string_append_printf(xml, "%s</filesystem>", address);
    }
    add(xml, "</devices>");
}

char *domain_xml(const VmSpec *spec, const Kernel *kernel, const char *folder, bool kvm)
{
    Arch arch = spec->arch;
    g_autofree char *name = g_path_get_basename(folder);
    /* The agent, and not the kernel, should be the one to find that a run has passed its limit. */
    int64_t memory = MIN(spec->memory + 512 * MIB, boards[arch].most_memory);
    GString *xml = g_string_new(NULL);

    add(xml,
        "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'><name>%s</name>"
        "<memory unit='MiB' dumpCore='off'>%" G_GINT64_FORMAT "</memory><vcpu>2</vcpu>"
        "<on_reboot>destroy</on_reboot>",
        kvm ? "kvm" : "qemu", name, memory / MIB);
    add(xml,
        "<os><type arch='%s' machine='%s'>hvm</type><kernel>%s</kernel><initrd>%s</initrd>"
        "<cmdline>console=%s " KERNEL_OPTIONS "%s</cmdline></os>",
        boards[arch].arch, boards[arch].vm, kernel->vmlinux, kernel->initramfs,
        boards[arch].console, kvm ? "" : EMULATED_OPTIONS);
    g_string_append_printf(xml, "<features>%s</features>", boards[arch].features);
    add_devices(xml, spec, folder);

    /* The system's daemon would run it as a user who cannot read our files. */
    if (spec->uri && strstr(spec->uri, "/system"))
        add(xml,
            "<seclabel type='static' model='dac' relabel='no'><label>+%u:+%u</label></seclabel>",
            geteuid(), getegid());
    /* Tests name CPUs as QEMU does, with properties, which libvirt's own <cpu> cannot say. */
    add(xml, "<qemu:commandline><qemu:arg value='-cpu'/><qemu:arg value='%s'/>",
        kvm         ? "host"
        : spec->cpu ? spec->cpu
                    : boards[arch].cpu);
    /* QEMU ends when its guest powers off, even if libvirt is no longer there to end it. */
    add(xml, "<qemu:arg value='-action'/><qemu:arg value='shutdown=poweroff'/>"
             "</qemu:commandline></domain>");
    return g_string_free(xml, FALSE);
}
