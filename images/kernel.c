#include "images/kernel.h"

#include "base/archive.h"
#include "base/cache.h"
#include "base/hash.h"
#include "base/paths.h"
#include "base/process.h"
#include "images/script.h"

/* Changes with make-kernel.sh. */
#define KERNEL_VERSION "2"

static const char *const flavours[ARCH_COUNT] = {
    [ARCH_ARM32] = "armmp",
    [ARCH_X86_32] = "686-pae",
    [ARCH_X86_64] = "amd64",
    [ARCH_AARCH64] = "arm64",
};

typedef struct {
    Arch arch;
    const char *init;
    const char *agent;
    Cancel *cancel;
} KernelRequest;

static char *kernel_folder(Arch arch)
{
    g_autofree char *name = g_strdup_printf("kernels/%s-" KERNEL_VERSION, arch_name(arch));
    return paths_cache(name);
}

static bool download(const char *folder, void *data, GError **error)
{
    const KernelRequest *request = data;
    g_autofree char *label = g_strdup_printf("getting a kernel for %s", arch_name(request->arch));
    return script_run("make-kernel",
                      STRINGS(arch_info(request->arch)->debian, flavours[request->arch]), folder,
                      label, request->cancel, error);
}

/* It is not compressed: unpacking it would cost an emulated machine more than reading it. */
static bool pack_initramfs(const char *folder, void *data, GError **error)
{
    const KernelRequest *request = data;
    g_autofree char *kernel = kernel_folder(request->arch);
    g_autofree char *modules = g_build_filename(kernel, "modules", NULL);
    g_autofree char *tree = g_build_filename(folder, "tree", NULL);
    g_autofree char *tree_modules = g_build_filename(tree, "modules", NULL);
    g_autofree char *tree_init = g_build_filename(tree, "init", NULL);
    g_autofree char *tree_agent = g_build_filename(tree, "agent", NULL);
    g_autofree char *archive = g_build_filename(folder, "initramfs.cpio", NULL);
    return files_make_folder(tree, error) && files_copy(modules, tree_modules, error) &&
           files_copy(request->init, tree_init, error) &&
           files_copy(request->agent, tree_agent, error) &&
           archive_pack(tree, NULL, archive, error) && files_remove(tree, error);
}

Kernel *kernel_get(Arch arch, const char *init, const char *agent, Cancel *cancel, GError **error)
{
    KernelRequest request = {arch, init, agent, cancel};
    g_autofree char *folder = kernel_folder(arch);
    Hash of_init;
    Hash of_agent;
    if (!hash_file(init, &of_init, error) || !hash_file(agent, &of_agent, error) ||
        !cache_make(folder, download, &request, cancel, error))
        return NULL;
    g_autofree char *packed =
        g_strdup_printf("%s/init/%.12s-%.12s", folder, of_init.hex, of_agent.hex);
    if (!cache_make(packed, pack_initramfs, &request, cancel, error))
        return NULL;

    Kernel *kernel = g_new(Kernel, 1);
    kernel->vmlinux = g_build_filename(folder, "vmlinux", NULL);
    kernel->initramfs = g_build_filename(packed, "initramfs.cpio", NULL);
    return kernel;
}

void kernel_free(Kernel *kernel)
{
    if (!kernel)
        return;
    g_free(kernel->vmlinux);
    g_free(kernel->initramfs);
    g_free(kernel);
}

bool kernel_is_ready(Arch arch)
{
    g_autofree char *folder = kernel_folder(arch);
    return g_file_test(folder, G_FILE_TEST_IS_DIR);
}
