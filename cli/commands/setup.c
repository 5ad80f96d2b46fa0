#include "cli/cli.h"
#include "cli/print.h"
#include "images/emulator.h"
#include "images/image.h"
#include "workers/libvirt/vm.h"

typedef struct {
    Cancel *cancel;
    gboolean kernels;
    char *roots[ARCH_COUNT];
    GError *error;
} ImageJob;

static void *ready_images(void *data)
{
    ImageJob *job = data;
    for (Arch arch = 0; arch < ARCH_COUNT && !job->error; arch++) {
        g_autoptr(Image) image = image_get(&(ImageSpec){0}, arch, job->cancel, &job->error);
        job->roots[arch] = image ? g_strdup(image->root) : NULL;
        if (image && job->kernels)
            kernel_free(vm_kernel(arch, job->cancel, &job->error));
    }
    return NULL;
}

static bool ready_emulators(json_t *paths, Cancel *cancel, GError **error)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autoptr(Emulator) emulator = emulator_get(arch, NULL, cancel, error);
        if (!emulator)
            return false;
        json_object_set_new(paths, arch_name(arch), json_text(emulator->path));
    }
    return true;
}

static ExitStatus setup(Cli *cli, GError **error)
{
    gboolean kernels = FALSE;
    const GOptionEntry options[] = {{"kernels", 0, 0, G_OPTION_ARG_NONE, &kernels,
                                     "Get the kernels for virtual machines too", NULL},
                                    {0}};
    if (!cli_parse(cli, options, 0, 0, error))
        return EXIT_USAGE;

    /* The images mostly wait for the network, and the emulator for the processor. */
    ImageJob images = {.cancel = cli_cancel(cli), .kernels = kernels};
    GThread *thread = g_thread_new("images", ready_images, &images);
    g_autoptr(json_t) paths = json_pack("{s:{}, s:{}}", "emulators", "images");
    bool ready = ready_emulators(json_object_get(paths, "emulators"), images.cancel, error);
    g_thread_join(thread);

    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autofree char *root = images.roots[arch];
        json_object_set_new(json_object_get(paths, "images"), arch_name(arch), json_text(root));
    }
    if (images.error)
        g_propagate_error(ready ? error : NULL, images.error);
    if (!ready || images.error)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli))
        print_json(paths);
    return EXIT_DONE;
}

COMMAND(setup, .name = "setup", .group = GROUP_CARE, .arguments = "",
        .summary = "Ready the emulator and the default images, ahead of their first use",
        .examples = "farm setup\nfarm setup --kernels", .run = setup);
