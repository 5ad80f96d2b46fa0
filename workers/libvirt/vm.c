#include "workers/libvirt/vm.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "workers/libvirt/domain_guard.h"
#include "workers/sandbox/host_features.h"

enum {
    CONSOLE_TAIL = 64 << 10,
    /* Seconds of silence after which a machine is taken to be frozen. */
    KVM_BOOT_SILENCE = 10,
    BOOT_SILENCE = 300,
    RUN_SILENCE = 60,
};

struct Vm {
    DomainGuard *guard;
    AgentLink *link;
    pid_t pid; /* Of its QEMU. */
    Fd process;
    int64_t ran;    /* Nanoseconds on a processor. */
    int64_t queued; /* Nanoseconds spent waiting for one. */
};
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vm, vm_stop)

char *vm_missing_packages(Arch arch, const char *uri)
{
    g_autofree char *name = g_strconcat("qemu-system-", arch_info(arch)->qemu, NULL);
    g_autofree char *emulator = g_find_program_in_path(name);
    g_autofree char *driver =
        g_strdup_printf("/usr/lib/%s/libvirt/connection-driver/libvirt_driver_qemu.so",
                        arch_info(arch_host())->triple);
    bool lacks_driver = !uri && access(driver, R_OK) < 0;
    bool is_arm = arch == ARCH_ARM32 || arch == ARCH_AARCH64;
    const char *package = is_arm ? " qemu-system-arm" : " qemu-system-x86";
    if (emulator && !lacks_driver)
        return NULL;
    return g_strconcat("sudo apt-get install --no-install-recommends",
                       lacks_driver ? " libvirt-daemon-driver-qemu" : "", emulator ? "" : package,
                       NULL);
}

Kernel *vm_kernel(Arch arch, Cancel *cancel, GError **error)
{
    g_autofree char *init_name =
        g_strconcat("workers/libvirt/guest/farm-init-", arch_name(arch), NULL);
    g_autofree char *agent_name =
        g_strconcat("workers/libvirt/guest/farm-agent-", arch_name(arch), NULL);
    g_autofree char *init = paths_helper(init_name);
    g_autofree char *agent = paths_helper(agent_name);
    return kernel_get(arch, init, agent, cancel, error);
}

/* A file that says that KVM has failed since the host started. Nested hosts offer /dev/kvm and then
 * fail in many ways, so only booting tells. */
static char *kvm_failure_path(void)
{
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    g_autofree char *name = g_strdup_printf("libvirt/no-kvm-%.36s", boot ? boot : "");
    return paths_cache(name);
}

bool vm_may_use_kvm(Arch arch)
{
    g_autofree char *failure = kvm_failure_path();
    return host_runs_natively(arch) && arch != ARCH_ARM32 && access("/dev/kvm", R_OK | W_OK) == 0 &&
           access(failure, F_OK) < 0;
}

static Fd listen_in(const char *folder, GError **error)
{
    struct sockaddr_un address = {AF_UNIX, ""};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/port", folder);
    Fd listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, 1) == 0)
        return listener;
    error_format_errno(error, "cannot listen at %s", address.sun_path);
    files_close(&listener);
    return -1;
}

/* QEMU has connected by the time that libvirt calls it started. */
static bool connect_port(Vm *vm, Fd listener, GError **error)
{
    struct ucred peer = {0};
    Fd port = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (port < 0)
        return error_errno(error, "the machine did not connect to this host");
    getsockopt(port, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    vm->pid = peer.pid;
    vm->process = pidfd_open(peer.pid, 0);
    vm->link = agent_link_adopt(port);
    return true;
}

static bool greet(Vm *vm, const VmSpec *spec, bool kvm, Cancel *cancel, GError **error)
{
    AgentLink *link = vm->link;
    AgentMessage hello;
    agent_link_set_timeout(link, kvm ? KVM_BOOT_SILENCE : BOOT_SILENCE);
    if (agent_link_receive(link, &hello, cancel, error)) {
        VmSetup setup = {clock_wall() / SECOND, geteuid(), getegid(), {0}};
        agent_link_set_timeout(link, RUN_SILENCE);
        if (getentropy(setup.entropy, sizeof setup.entropy) == 0 &&
            agent_link_send(link, (MessageType)VM_SETUP, &setup, sizeof setup, spec->exports,
                            error) &&
            agent_link_receive(link, &hello, cancel, error))
            return true;
    }
    g_autofree char *console = vm_console(vm);
    g_autofree char *said = text_one_line(console + MAX(strlen(console), 400) - 400, 400);
    g_prefix_error(error,
                   "the %s machine did not start (its console ends: '%s'): ", arch_name(spec->arch),
                   said);
    return false;
}

static Vm *boot(const VmSpec *spec, const Kernel *kernel, bool kvm, Cancel *cancel, GError **error)
{
    g_autoptr(Vm) vm = g_new(Vm, 1);
    *vm = (Vm){domain_guard_new(spec->uri, error), .process = -1};
    if (!vm->guard)
        return NULL;
    const char *folder = domain_guard_folder(vm->guard);
    g_autofree char *xml = domain_xml(spec, kernel, folder, kvm);
    g_auto(Fd) listener = listen_in(folder, error);
    bool booted = listener >= 0 && domain_guard_start(vm->guard, xml, cancel, error) &&
                  connect_port(vm, listener, error) && greet(vm, spec, kvm, cancel, error);
    return booted ? g_steal_pointer(&vm) : NULL;
}

Vm *vm_start(const VmSpec *spec, Cancel *cancel, GError **error)
{
    g_autoptr(Kernel) kernel = vm_kernel(spec->arch, cancel, error);
    if (!kernel)
        return NULL;
    log_progress("booting a machine for %s", arch_name(spec->arch));
    g_autoptr(GError) refusal = NULL;
    Vm *vm = !spec->cpu && vm_may_use_kvm(spec->arch) ? boot(spec, kernel, true, cancel, &refusal)
                                                      : NULL;
    if (vm)
        return vm;

    vm = boot(spec, kernel, false, cancel, error);
    if (vm && refusal) {
        g_autofree char *failure = kvm_failure_path();
        if (access(failure, F_OK) < 0 &&
            files_write(failure, refusal->message, strlen(refusal->message), NULL))
            log_notice("KVM does not work here, so machines are emulated");
    }
    return vm;
}

/* QEMU is killed, since the machine has no state to save and libvirt would wait for a clean
 * shutdown. */
void vm_stop(Vm *vm)
{
    if (!vm)
        return;
    if (vm->process >= 0)
        pidfd_send_signal(vm->process, SIGKILL, NULL, 0);
    agent_link_free(vm->link);
    files_close(&vm->process);
    g_clear_pointer(&vm->guard, domain_guard_end);
    g_free(vm);
}

AgentLink *vm_link(const Vm *vm)
{
    return vm->link;
}

double vm_cpu_share(Vm *vm)
{
    g_autofree char *pattern = g_strdup_printf("/proc/%d/task/*/schedstat", vm->pid);
    int64_t ran = -vm->ran;
    int64_t queued = -vm->queued;
    glob_t threads = {0};
    glob(pattern, GLOB_NOSORT, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        g_autofree char *text = NULL;
        char *rest = NULL;
        if (g_file_get_contents(threads.gl_pathv[i], &text, NULL, NULL)) {
            ran += g_ascii_strtoll(text, &rest, 10);
            queued += g_ascii_strtoll(rest, NULL, 10);
        }
    }
    globfree(&threads);
    vm->ran += ran;
    vm->queued += queued;
    return ran > 0 && queued > 0 ? (double)ran / (double)(ran + queued) : 1;
}

char *vm_console(const Vm *vm)
{
    g_autofree char *path = g_build_filename(domain_guard_folder(vm->guard), "console", NULL);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    char *tail = g_malloc0(CONSOLE_TAIL + 1);
    ssize_t got =
        fd < 0 ? 0 : pread(fd, tail, CONSOLE_TAIL, MAX(lseek(fd, 0, SEEK_END) - CONSOLE_TAIL, 0));
    for (ssize_t i = 0; i < got; i++)
        if (!tail[i])
            tail[i] = ' ';
    return tail;
}
