#include "cli/cli.h"
#include "cli/print.h"
#include "images/emulator.h"
#include "images/image.h"
#include "workers/libvirt/vm.h"

typedef struct {
    Cancel *cancel;
    gboolean images;
    gboolean kernels;
    GStrv roots; /* For each architecture. */
    GError *error;
} ImageJob;

static void *prepare_images(void *data)
{
    ImageJob *job = data;
    for (Arch arch = 0; arch < ARCH_COUNT && !job->error; arch++) {
        g_autoptr(Image) image =
            job->images ? image_get(&(ImageSpec){0}, arch, job->cancel, &job->error) : NULL;
        job->roots[arch] = image ? g_strdup(image->root) : NULL;
        if (!job->error && job->kernels)
            kernel_free(vm_kernel(arch, job->cancel, &job->error));
    }
    return NULL;
}

static bool prepare_emulators(GStrv paths, Cancel *cancel, GError **error)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autoptr(Emulator) emulator = emulator_get(arch, NULL, cancel, error);
        if (!emulator)
            return false;
        paths[arch] = g_strdup(emulator->path);
    }
    return true;
}

static json_t *paths_to_json(GStrv paths)
{
    json_t *json = json_object();
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        json_object_set_new(json, arch_name(arch), json_text(paths[arch]));
    return json;
}

static ExitStatus setup(Cli *cli, GError **error)
{
    gboolean kernels = FALSE;
    gboolean no_images = FALSE;
    const GOptionEntry options[] = {
        {"kernels", 0, 0, G_OPTION_ARG_NONE, &kernels, "Get the kernels for virtual machines too",
         NULL},
        {"no-images", 0, 0, G_OPTION_ARG_NONE, &no_images, "Leave out the default images", NULL},
        {0}};
    if (!cli_parse(cli, options, 0, 0, error))
        return EXIT_USAGE;

    g_auto(GStrv) roots = g_new0(char *, ARCH_COUNT + 1);
    g_auto(GStrv) emulators = g_new0(char *, ARCH_COUNT + 1);
    /* The images mostly wait for the network, and the emulator for the processor. */
    ImageJob images = {
        .cancel = cli_cancel(cli), .images = !no_images, .kernels = kernels, .roots = roots};
    GThread *thread = g_thread_new("images", prepare_images, &images);
    bool ready = prepare_emulators(emulators, images.cancel, error);
    g_thread_join(thread);

    if (images.error)
        g_propagate_error(ready ? error : NULL, images.error);
    if (!ready || images.error)
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        g_autoptr(json_t) json = json_pack("{so so}", "emulators", paths_to_json(emulators),
                                           "images", paths_to_json(roots));
        print_json(json);
    }
    return EXIT_DONE;
}

COMMAND(setup, .name = "setup", .group = GROUP_MAINTAIN, .arguments = "",
        .summary = "Ready the emulator and the default images, ahead of their first use",
        .examples = "farm setup\nfarm setup --kernels", .run = setup);
