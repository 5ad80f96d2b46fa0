#include "triage/core/core.h"

#include <elf.h>

#include "base/log.h"
#include "triage/core/helper.h"

bool core_recognise(const void *head, size_t size, Arch *arch)
{
    Elf32_Ehdr header = {0};
    if (size < CORE_HEAD_SIZE)
        return false;
    memcpy(&header, head, CORE_HEAD_SIZE);
    bool swapped = header.e_ident[EI_DATA] == ELFDATA2MSB;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_type != (swapped ? GUINT16_SWAP_LE_BE(ET_CORE) : ET_CORE))
        return false;

    int bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    for (*arch = 0; *arch < ARCH_COUNT; (*arch)++)
        if (arch_info(*arch)->elf_machine == header.e_machine && arch_info(*arch)->bits == bits)
            break;
    return true;
}

void core_module_free(CoreModule *module)
{
    g_free(module->guest);
    g_free(module->host);
    g_free(module->debug_guest);
    g_free(module->debug_host);
    g_free(module);
}

static void take_modules(const json_t *answer, GPtrArray *modules)
{
    const json_t *list = json_object_get(answer, "modules");
    for (size_t i = 0; modules && i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        CoreModule module = {
            .guest = core_helper_get_path(item, "guest"),
            .host = core_helper_get_path(item, "host"),
            .is_exe = i == 0,
            .debug_guest = core_helper_get_path(item, "debug_guest"),
            .debug_host = core_helper_get_path(item, "debug_host"),
        };
        g_ptr_array_add(modules, g_memdup2(&module, sizeof module));
    }
}

bool core_read(const CoreSource *source, Evidence *evidence, GPtrArray *modules, Cancel *cancel,
               GError **error)
{
    g_autoptr(json_t) answer =
        core_helper_ask(CORE_HELPER_READ, source, json_object(), cancel, error);
    if (!answer)
        return false;
    g_autoptr(Evidence) found = evidence_from_json(json_object_get(answer, "evidence"));
    GPtrArray *threads = found->threads;
    found->threads = evidence->threads;
    evidence->threads = threads;
    evidence->signal = found->signal;
    evidence->core_cut_off = found->core_cut_off;
    if (!evidence->reason)
        evidence->reason = g_steal_pointer(&found->reason);
    take_modules(answer, modules);

    g_auto(GStrv) missing = json_to_strv(json_object_get(answer, "missing"));
    g_autofree char *names = g_strjoinv(", ", missing);
    if (source->search && *names)
        log_notice("%s: some frames have no names, for want of the same build of %s; "
                   "--image names the root that it ran in",
                   source->origin ?: source->core, names);
    return true;
}

bool core_restore(const CoreSource *source, const char *path, GPtrArray *modules, Cancel *cancel,
                  GError **error)
{
    json_t *details = json_object();
    core_helper_set_path(details, "to", path);
    g_autoptr(json_t) answer = core_helper_ask(CORE_HELPER_RESTORE, source, details, cancel, error);
    take_modules(answer, modules);
    return answer != NULL;
}
