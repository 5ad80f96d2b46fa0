#include "images/arch.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

static const ArchInfo archs[ARCH_COUNT] = {
    [ARCH_ARM32] = {"arm32",
                    "armhf",
                    "arm",
                    "arm-linux-gnueabihf",
                    {"arm32", "arm", "armhf", "armv7", "armv7l", "armv7a", "aarch32"},
                    EM_ARM,
                    32,
                    "arm-linux-gnueabihf"},
    [ARCH_X86_32] = {"x86-32",
                     "i386",
                     "i386",
                     "i686-linux-gnu",
                     {"x86-32", "x86", "i386", "i486", "i586", "i686", "ia32"},
                     EM_386,
                     32,
                     "i386-linux-gnu"},
    [ARCH_X86_64] = {"x86-64",
                     "amd64",
                     "x86_64",
                     "x86_64-linux-gnu",
                     {"x86-64", "x64", "amd64", "intel64"},
                     EM_X86_64,
                     64,
                     "x86_64-linux-gnu"},
    [ARCH_AARCH64] = {"aarch64",
                      "arm64",
                      "aarch64",
                      "aarch64-linux-gnu",
                      {"aarch64", "arm64", "armv8", "armv8a"},
                      EM_AARCH64,
                      64,
                      "aarch64-linux-gnu"},
};

const ArchInfo *arch_info(Arch arch)
{
    return &archs[arch];
}

const char *arch_name(Arch arch)
{
    return archs[arch].name;
}

bool arch_parse(const char *text, Arch *arch, GError **error)
{
    g_autofree char *name = g_strdelimit(g_strstrip(g_ascii_strdown(text, -1)), "_ ", '-');
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    for (Arch each = 0; each < ARCH_COUNT; each++) {
        if (g_strv_contains(archs[each].aliases, name)) {
            *arch = each;
            return true;
        }
        g_strv_builder_addv(all, (const char **)archs[each].aliases);
    }
    g_auto(GStrv) names = g_strv_builder_end(all);
    g_autofree char *hint = text_suggest(name, (const char *const *)names);
    return error_usage(error, "unknown architecture '%s'%s", text,
                       *hint ? hint : "; choose arm32, x86-32, x86-64 or aarch64");
}

bool arch_of_file(const char *path, Arch *arch, GError **error)
{
    Elf32_Ehdr header = {0};
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0 || read(fd, &header, sizeof header) < 0)
        return error_errno(error, "cannot read %s", path);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return error_usage(error, "%s is not an ELF file", path);

    int bits = header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    for (Arch each = 0; each < ARCH_COUNT; each++) {
        if (archs[each].elf_machine == header.e_machine && archs[each].bits == bits) {
            *arch = each;
            return true;
        }
    }
    return error_usage(error, "%s is not for arm32, x86-32, x86-64 or aarch64", path);
}

Arch arch_host(void)
{
#if defined(__x86_64__)
    return ARCH_X86_64;
#elif defined(__aarch64__)
    return ARCH_AARCH64;
#else
#error "farm runs on x86-64 and AArch64 hosts"
#endif
}

char *arch_list(unsigned set, const char *separator)
{
    GString *list = g_string_new(NULL);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        if (set >> arch & 1)
            g_string_append_printf(list, "%s%s", list->len ? separator : "", arch_name(arch));
    return g_string_free(list, FALSE);
}
