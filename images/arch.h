#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ARCH_ARM32,
    ARCH_X86_32,
    ARCH_X86_64,
    ARCH_AARCH64,
    ARCH_COUNT,
} Arch;

typedef struct {
    const char *name;   /* Ours: "x86-32". */
    const char *debian; /* "i386" */
    const char *qemu;   /* "i386", as in qemu-i386 */
    const char *triple; /* "i686-linux-gnu", as in i686-linux-gnu-gcc */
    const char *aliases[8];
    int elf_machine;
    int bits;
    const char *multiarch; /* "i386-linux-gnu", as in /usr/lib/i386-linux-gnu */
} ArchInfo;

const ArchInfo *arch_info(Arch arch);
const char *arch_name(Arch arch);

/* Takes any common spelling, in any case. ERROR_USAGE, with a suggestion. */
bool arch_parse(const char *text, Arch *arch, GError **error);

/* From an ELF file's header. */
bool arch_of_file(const char *path, Arch *arch, GError **error);

Arch arch_host(void);

/* A set of architectures has a bit for each. */
#define ARCHS_ALL ((1U << ARCH_COUNT) - 1)

/* The names of those in SET, with SEPARATOR between them. */
char *arch_list(unsigned set, const char *separator);
