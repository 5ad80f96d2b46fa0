/* Says so when a QEMU loads it. */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

const int qemu_plugin_version = 4;

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
    (void)id, (void)info, (void)argc, (void)argv;
    return dprintf(STDOUT_FILENO, "plugin\n") < 0;
}
