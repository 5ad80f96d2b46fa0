#include "jobs/build/cross_files.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "images/emulator.h"
#include "jobs/discover/declared_test.h"

static const struct {
    const char *processor;
    const char *meson_family;
} machines[ARCH_COUNT] = {
    [ARCH_ARM32] = {"armv7l", "arm"},
    [ARCH_X86_32] = {"i686", "x86"},
    [ARCH_X86_64] = {"x86_64", "x86_64"},
    [ARCH_AARCH64] = {"aarch64", "aarch64"},
};

bool cross_files_wanted(GStrv command)
{
    g_autofree char *text = g_strjoinv(" ", command);
    return strstr(text, "FARM_EMULATOR") || strstr(text, "FARM_CMAKE_TOOLCHAIN") ||
           strstr(text, "FARM_MESON_CROSS");
}

static char *emulator_script(Arch arch, Cancel *cancel, GError **error)
{
    if (arch == arch_host())
        return g_strdup("#!/bin/sh\nexec \"$@\"\n");
    g_autoptr(Emulator) emulator = emulator_get(arch, NULL, cancel, error);
    if (!emulator)
        return NULL;
    /* The host's ld.so.cache may name another libc than the one that goes with this loader. */
    g_autofree char *qemu = text_shell_join(STRINGS(emulator->path));
    const char *triple = arch_info(arch)->triple;
    return g_strdup_printf("#!/bin/sh\nexec %s -L /usr/%s -E "
                           "\"LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/%s/lib\" "
                           "\"$@\"\n",
                           qemu, triple, triple);
}

static char *cmake_toolchain(Arch arch, const char *emulator)
{
    const ArchInfo *info = arch_info(arch);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "set(CMAKE_C_COMPILER %s-gcc)\nset(CMAKE_CXX_COMPILER %s-g++)\n",
                    info->triple, info->triple);
    if (arch != arch_host())
        g_string_append_printf(
            text,
            "set(CMAKE_SYSTEM_NAME Linux)\n"
            "set(CMAKE_SYSTEM_PROCESSOR %s)\n"
            "set(CMAKE_CROSSCOMPILING_EMULATOR [[%s]])\n"
            "set(ENV{PKG_CONFIG_LIBDIR} /usr/lib/%s/pkgconfig:/usr/share/pkgconfig)\n",
            machines[arch].processor, emulator, info->multiarch);
    return g_string_free(text, FALSE);
}

static char *meson_cross_file(Arch arch, const char *emulator)
{
    const ArchInfo *info = arch_info(arch);
    bool foreign = arch != arch_host();
    g_autofree char *wrapper = foreign ? g_strdup_printf("exe_wrapper = '%s'\n", emulator) : NULL;
    return g_strdup_printf(
        "[constants]\nprefix = '%s-'\n"
        "[binaries]\nc = prefix + 'gcc'\ncpp = prefix + 'g++'\nar = prefix + 'ar'\n"
        "strip = prefix + 'strip'\nobjcopy = prefix + 'objcopy'\npkgconfig = 'pkg-config'\n%s"
        "[properties]\nneeds_exe_wrapper = %s\n"
        "pkg_config_libdir = ['/usr/lib/%s/pkgconfig', '/usr/share/pkgconfig']\n"
        "[host_machine]\nsystem = 'linux'\ncpu_family = '%s'\ncpu = '%s'\nendian = 'little'\n",
        info->triple, wrapper ?: "", foreign ? "true" : "false", info->multiarch,
        machines[arch].meson_family, machines[arch].processor);
}

static bool write_named(const char *folder, const char *name, const char *text,
                        const char *variable, GStrv *env, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    *env = g_environ_setenv(*env, variable, path, TRUE);
    return files_write(path, text, strlen(text), error);
}

bool cross_files_write(const char *folder, Arch arch, GStrv *env, Cancel *cancel, GError **error)
{
    g_autofree char *emulator = g_build_filename(folder, BUILD_EMULATOR_NAME, NULL);
    g_autofree char *script = emulator_script(arch, cancel, error);
    g_autofree char *cmake = cmake_toolchain(arch, emulator);
    g_autofree char *meson = meson_cross_file(arch, emulator);
    return script &&
           write_named(folder, BUILD_EMULATOR_NAME, script, "FARM_EMULATOR", env, error) &&
           (chmod(emulator, 0755) == 0 || error_errno(error, "cannot change %s", emulator)) &&
           write_named(folder, "toolchain.cmake", cmake, "FARM_CMAKE_TOOLCHAIN", env, error) &&
           write_named(folder, "cross.ini", meson, "FARM_MESON_CROSS", env, error);
}
