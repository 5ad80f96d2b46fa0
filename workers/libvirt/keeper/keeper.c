/* farm-keeper start|clear FOLDER: holds one libvirt domain, whose description and URI are in
 * FOLDER.
 *
 * `start` creates the domain, prints "started" or else why not, and waits for its input to close.
 * Then both forms destroy the domain and remove the folder. It is a process of its own so that this
 * happens however the farm ends, and because libvirt's embedded driver wants a process to itself.
 */
#include <grp.h>
#include <libvirt/libvirt.h>
#include <libvirt/virterror.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/files.h"
#include "workers/libvirt/protocol.h"

/* Run by root, the embedded driver insists on looking up accounts that only libvirt's system daemon
 * creates, before it reads the settings that replace them. So every name here means ourselves. */
int getpwnam_r(G_GNUC_UNUSED const char *name, struct passwd *resultbuf, char *buffer,
               size_t buflen, struct passwd **result)
{
    return getpwuid_r(geteuid(), resultbuf, buffer, buflen, result);
}

int getgrnam_r(G_GNUC_UNUSED const char *name, struct group *resultbuf, char *buffer, size_t buflen,
               struct group **result)
{
    return getgrgid_r(getegid(), resultbuf, buffer, buflen, result);
}

static void ignore_error(G_GNUC_UNUSED void *data, G_GNUC_UNUSED virErrorPtr error)
{
}

static void interrupt_wait(G_GNUC_UNUSED int signal)
{
    close(STDIN_FILENO);
}

static void *run_events(void *unused)
{
    while (virEventRunDefaultImpl() == 0)
        continue;
    return unused;
}

static virConnectPtr connect_to(const char *uri)
{
    virSetErrorFunc(NULL, ignore_error);
    if (virInitialize() < 0 || virEventRegisterDefaultImpl() < 0)
        return NULL;
    g_thread_unref(g_thread_new("events", run_events, NULL));
    return virConnectOpen(uri);
}

static char *read_part(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return files_read(path, MESSAGE_LIMIT, NULL, NULL);
}

static bool is_embedded(const char *uri)
{
    return strstr(uri, ":///embed") != NULL;
}

static void hold(virConnectPtr connection, const char *uri, const char *folder)
{
    g_autofree char *xml = read_part(folder, "domain.xml");
    /* With auto-destroy, a daemon ends the domain even if we are killed. The embedded driver does
     * not support that. */
    unsigned flags = is_embedded(uri) ? 0 : VIR_DOMAIN_START_AUTODESTROY;
    bool started = connection && virDomainCreateXML(connection, xml, flags);
    dprintf(STDOUT_FILENO, "%s", started ? "started" : virGetLastErrorMessage());
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
}

static bool destroy(virConnectPtr connection, const char *name)
{
    virDomainPtr domain = connection ? virDomainLookupByName(connection, name) : NULL;
    return !domain || virDomainDestroy(domain) == 0 || virDomainIsActive(domain) != 1;
}

/* The embedded driver would trust the process id that it recorded, though that may have been reused
 * by now. */
static bool kill_orphan(const char *folder, const char *name)
{
    g_autofree char *note = g_strdup_printf("run/qemu/%s.pid", name);
    g_autofree char *number = read_part(folder, note);
    pid_t pid = number ? (pid_t)g_ascii_strtoll(number, NULL, 10) : 0;
    g_auto(Fd) process = pidfd_open(pid, 0);
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *port = g_strdup_printf("path=%s/port", folder);
    g_autofree char *command = NULL;
    size_t size = 0;
    if (process < 0 || !g_file_get_contents(path, &command, &size, NULL) ||
        !memmem(command, size, port, strlen(port)))
        return true;
    pidfd_send_signal(process, SIGKILL, NULL, 0);
    return poll(&(struct pollfd){process, POLLIN, 0}, 1, -1) > 0;
}

static bool keep(bool start, const char *uri, const char *folder)
{
    g_autofree char *name = g_path_get_basename(folder);
    if (is_embedded(uri) && !start)
        return kill_orphan(folder, name);
    if (is_embedded(uri)) /* Or some of its state would go to the home folder. */
        g_setenv("XDG_RUNTIME_DIR", folder, TRUE);
    virConnectPtr connection = connect_to(uri);
    if (start)
        hold(connection, uri, folder);
    return destroy(connection, name);
}

int main(int argc, char **argv)
{
    g_autofree char *uri = argc == 3 ? read_part(argv[2], "uri") : NULL;
    if (!uri)
        return 2;
    setsid();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, interrupt_wait);
    /* If the domain would not go, the folder stays as the record of it. */
    bool gone = keep(g_str_equal(argv[1], "start"), uri, argv[2]) && files_remove(argv[2], NULL);
    _exit(gone ? 0 : 1); /* libvirt's threads are still running. */
}
