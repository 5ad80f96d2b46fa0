#include "workers/processes/core_owner.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

/* What the notes of all four architectures have in common. */
enum {
    SIGNAL_OFFSET = 12, /* In NT_PRSTATUS. */
    NOTE_ALIGNMENT = 4,
    MOST_NOTES = 1 << 16,
};

/* The end of NT_PRPSINFO. */
typedef struct {
    int32_t pid;
    int32_t parent;
    int32_t group;
    int32_t session;
    char name[16];
    char arguments[80];
} ProcessInfo;

#define READ_AT(fd, value, offset)                                                                 \
    (pread(fd, &(value), sizeof(value), (off_t)(offset)) == sizeof(value))

/* Both the kernel and QEMU make the notes the first segment. 0 if there are none. */
static uint64_t find_notes(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } file;
    Elf32_Phdr narrow;
    Elf64_Phdr wide;
    if (!READ_AT(fd, file, 0))
        return 0;
    if (file.wide.e_ident[EI_CLASS] == ELFCLASS64)
        return READ_AT(fd, wide, file.wide.e_phoff) && wide.p_type == PT_NOTE ? wide.p_offset : 0;
    return READ_AT(fd, narrow, file.narrow.e_phoff) && narrow.p_type == PT_NOTE ? narrow.p_offset
                                                                                : 0;
}

static uint64_t padded(uint64_t size)
{
    return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

bool core_owner_read(int fd, CoreOwner *owner)
{
    *owner = (CoreOwner){0};
    uint64_t at = find_notes(fd);
    Elf32_Nhdr note;
    for (int i = 0; at && i < MOST_NOTES && READ_AT(fd, note, at) && note.n_namesz; i++) {
        uint64_t content = at + sizeof note + padded(note.n_namesz);
        int16_t signal = 0;
        ProcessInfo info;
        if (note.n_type == NT_PRSTATUS && READ_AT(fd, signal, content + SIGNAL_OFFSET))
            owner->signal = owner->signal ?: signal;
        if (note.n_type == NT_PRPSINFO && note.n_descsz >= sizeof info &&
            READ_AT(fd, info, content + note.n_descsz - sizeof info)) {
            owner->pid = info.pid;
            owner->parent = info.parent;
            memcpy(owner->name, info.name, sizeof info.name);
        }
        if (owner->pid > 0 && owner->signal > 0)
            return true;
        at = content + padded(note.n_descsz);
    }
    return false;
}
