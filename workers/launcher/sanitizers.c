#include "workers/launcher/sanitizers.h"

#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    size_t size;
    bool wide;
} ElfFile;

/* A little-endian number; 0 beyond the end of the file. */
static uint64_t number_at(const ElfFile *file, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < file->size && size <= file->size - offset)
        memcpy(&number, file->bytes + offset, size);
    return number;
}

#define MEMBER_AT(file, offset, Type, member)                                                      \
    number_at(file, (offset) + offsetof(Type, member), sizeof(((Type *)0)->member))
#define ELF_MEMBER(file, offset, Type, member)                                                     \
    ((file)->wide ? MEMBER_AT(file, offset, Elf64_##Type, member)                                  \
                  : MEMBER_AT(file, offset, Elf32_##Type, member))

/* These sanitizers start from a preinit array, which almost nothing else has. So other programs are
 * ruled out without being read. */
static bool has_preinit_array(const ElfFile *file)
{
    uint64_t header = ELF_MEMBER(file, 0, Ehdr, e_phoff);
    for (uint64_t left = ELF_MEMBER(file, 0, Ehdr, e_phnum); left > 0; left--) {
        uint64_t entry = ELF_MEMBER(file, header, Phdr, p_offset);
        bool is_dynamic = ELF_MEMBER(file, header, Phdr, p_type) == PT_DYNAMIC;
        for (uint64_t tag = 0; is_dynamic && (tag = ELF_MEMBER(file, entry, Dyn, d_tag));
             entry += file->wide ? sizeof(Elf64_Dyn) : sizeof(Elf32_Dyn))
            if (tag == DT_PREINIT_ARRAY)
                return true;
        header += ELF_MEMBER(file, 0, Ehdr, e_phentsize);
    }
    return false;
}

static Sanitizer find_names(const char *bytes, size_t size)
{
    /* AddressSanitizer comes before LeakSanitizer, which it contains. */
    static const struct {
        const char *name;
        Sanitizer sanitizer;
    } names[] = {
        {"libasan.so", SANITIZER_ADDRESS},  {"libclang_rt.asan", SANITIZER_ADDRESS},
        {"__asan_init", SANITIZER_ADDRESS}, {"__tsan_init", SANITIZER_THREAD},
        {"libtsan.so", SANITIZER_THREAD},   {"ThreadSanitizer: ", SANITIZER_THREAD},
        {"liblsan.so", SANITIZER_LEAK},     {"LeakSanitizer: ", SANITIZER_LEAK},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (memmem(bytes, size, names[i].name, strlen(names[i].name)))
            return names[i].sanitizer;
    return SANITIZER_NONE;
}

static bool map_file(const char *path, ElfFile *file)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    file->size = (size_t)lseek(fd, 0, SEEK_END);
    file->bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (file->bytes == MAP_FAILED)
        return false;
    file->wide = number_at(file, EI_CLASS, 1) == ELFCLASS64;
    return true;
}

/* This reads the whole file. */
static bool checks_undefined(const char *path)
{
    static const char name[] = "__ubsan_handle_";
    ElfFile file;
    if (!map_file(path, &file))
        return false;
    bool found = memmem(file.bytes, file.size, name, strlen(name)) != NULL;
    munmap((void *)file.bytes, file.size);
    return found;
}

Sanitizer sanitizer_of_program(const char *path, const char *preload)
{
    Sanitizer found = preload ? find_names(preload, strlen(preload)) : SANITIZER_NONE;
    ElfFile file;
    if (found || !map_file(path, &file))
        return found;
    found = has_preinit_array(&file) ? find_names(file.bytes, file.size) : SANITIZER_NONE;
    munmap((void *)file.bytes, file.size);
    return found;
}

bool sanitizer_loses_reports(const char *path, const char *preload, const char *errors)
{
    struct stat stream;
    struct stat null;
    return stat(errors, &stream) == 0 && S_ISCHR(stream.st_mode) && stat("/dev/null", &null) == 0 &&
           stream.st_rdev == null.st_rdev &&
           (sanitizer_of_program(path, preload) || checks_undefined(path));
}
