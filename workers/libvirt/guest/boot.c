#include "workers/libvirt/guest/boot.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "workers/agent/proc.h"

static void mount_at(const char *source, const char *place, const char *type, unsigned long flags,
                     const char *options)
{
    char *path = formatted("%s/", place);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }
    must(mount(source, path, type, flags, options), "cannot mount %s", place);
    free(path);
}

static void load_modules(void)
{
    glob_t modules = {0};
    glob("/modules/*", 0, NULL, &modules);
    for (size_t i = 0; i < modules.gl_pathc; i++) {
        int fd = open(modules.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        if (syscall(SYS_finit_module, fd, "", 0) < 0)
            perror(modules.gl_pathv[i]);
        close(fd);
    }
    globfree(&modules);
}

/* The port appears a moment after its driver is loaded, and can be opened a moment after that. */
static void open_port(void)
{
    int port = -1;
    while (port < 0) {
        glob_t ports = {0};
        if (glob("/dev/vport*", 0, NULL, &ports) != 0 ||
            (port = open(ports.gl_pathv[0], O_RDWR)) < 0)
            usleep(10000);
        globfree(&ports);
    }
    must(dup2(port, CHANNEL_FD), "cannot open the port");
    close(port);
}

void boot_start(void)
{
    mount_at("dev", "/dev", "devtmpfs", 0, NULL);
    mount_at("pts", "/dev/pts", "devpts", 0, NULL);
    mount_at("proc", "/proc", "proc", 0, NULL);
    mount_at("sys", "/sys", "sysfs", 0, NULL);
    proc_write("/proc/sys/kernel/core_uses_pid", "1");
    setrlimit(RLIMIT_CORE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){65536, 65536});
    load_modules();
    open_port();
}

/* An emulated machine gathers little entropy, and getrandom() would wait for it. */
static void seed_kernel(const VmSetup *setup)
{
    struct {
        int bits, size;
        uint8_t bytes[sizeof setup->entropy];
    } pool = {8 * sizeof pool.bytes, sizeof pool.bytes, {0}};
    memcpy(pool.bytes, setup->entropy, sizeof pool.bytes);
    int fd = must(open("/dev/urandom", O_WRONLY | O_CLOEXEC), "cannot open /dev/urandom");
    must(ioctl(fd, RNDADDENTROPY, &pool), "cannot seed /dev/urandom");
    close(fd);
}

VmSetup boot_set_up(const Message *message)
{
    VmSetup setup;
    memcpy(&setup, message->data, sizeof setup);
    clock_settime(CLOCK_REALTIME, &(struct timespec){.tv_sec = (time_t)setup.time});
    seed_kernel(&setup);

    size_t count = 0;
    char **exports = channel_strings(message, sizeof setup, &count);
    for (size_t i = 0; i < count; i++) {
        char *tag = formatted("e%zu", i);
        char *place = formatted(VM_EXPORTS "%s", exports[i]);
        mount_at(tag, place, "9p", MS_RDONLY | MS_NOSUID | MS_NODEV,
                 "trans=virtio,version=9p2000.L,msize=262144,cache=loose,access=any");
        free(tag);
        free(place);
    }
    free(exports);
    return setup;
}
