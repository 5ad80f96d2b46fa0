/* QEMU's cores list no files, so modules are found as a debugger finds them in a live process: the
 * program from the auxiliary vector, and its libraries from the dynamic linker's own list. */
#include "triage/unwind/address_space.h"

#include "base/error.h"
#include "base/list.h"
#include "triage/unwind/guest.h"
#include "triage/unwind/match.h"
#include "triage/unwind/symtab.h"

enum {
    MOST_MODULES = 4096,
    MOST_NAMESPACES = 16,
    LARGEST_REBUILT = 1 << 30,
    /* Words of struct r_debug and struct link_map. */
    DEBUG_MAP = 1,
    DEBUG_NEXT = 5,
    MAP_BIAS = 0,
    MAP_NAME = 1,
    MAP_DYNAMIC = 2,
    MAP_NEXT = 3,
};

static uint64_t word_of(const AddressSpace *space, uint64_t address, unsigned index)
{
    return address_space_number(space, address + index * space->abi->word, space->abi->word);
}

static const MappedFile *mapped_file_at(const CoreFile *core, uint64_t address)
{
    for (guint i = 0; i < core->files->len; i++) {
        const MappedFile *file = &g_array_index(core->files, MappedFile, i);
        if (address >= file->start && address < file->end)
            return file;
    }
    return NULL;
}

static char *mapped_path_at(const CoreFile *core, uint64_t address)
{
    static const char deleted[] = " (deleted)";
    const MappedFile *file = mapped_file_at(core, address);
    if (!file)
        return NULL;
    size_t extra = g_str_has_suffix(file->path, deleted) ? strlen(deleted) : 0;
    return g_strndup(file->path, strlen(file->path) - extra);
}

/* Without BINARY, the module runs from BIAS to the end of the segment that holds LAST. */
static Module *add_module(AddressSpace *space, const char *guest, Binary *binary, uint64_t bias,
                          uint64_t last)
{
    const Segment *segment = corefile_segment(space->core, last);
    Module *module = g_new0(Module, 1);
    *module = (Module){g_strdup(guest), binary, bias, bias, segment ? segment->end : bias, false};
    if (binary) {
        module->end = module->start = bias + binary_base(binary);
        each_segment(load, binary)
        {
            if (load->p_type == PT_LOAD)
                module->end = MAX(module->end, bias + load->p_vaddr + load->p_memsz);
        }
    }
    g_ptr_array_add(space->modules, module);
    return module;
}

/* Puts a file together from the core's copy of its read-only part, which is enough to unwind by. */
static Binary *rebuild(const AddressSpace *space, uint64_t base)
{
    const uint8_t *head = corefile_bytes(space->core, base, PAGE);
    g_autofree void *copy = head ? g_memdup2(head, PAGE) : NULL;
    g_autoptr(Binary) outline = copy ? binary_from_memory(copy, PAGE, space->source) : NULL;
    if (!outline)
        return NULL;

    GByteArray *image = g_byte_array_new();
    each_segment(load, outline)
    {
        if (load->p_type != PT_LOAD || load->p_flags & PF_W)
            continue;
        uint64_t address = base - binary_base(outline) + load->p_vaddr;
        uint64_t size = load->p_filesz + -(address + load->p_filesz) % PAGE;
        const uint8_t *bytes = corefile_bytes(space->core, address, size);
        if (!bytes || load->p_offset > LARGEST_REBUILT || size > LARGEST_REBUILT) {
            g_byte_array_unref(image);
            return NULL;
        }
        g_byte_array_set_size(image, MAX(image->len, (guint)(load->p_offset + size)));
        memcpy(image->data + load->p_offset, bytes, size);
    }
    return binary_from_memory(image->data, image->len, space->source);
}

/* The file that the guest called PATH, if this host has the same build of it. */
static Binary *find_library(const AddressSpace *space, const char *path, uint64_t bias)
{
    if (!path)
        return NULL;
    g_autofree char *guest = guest_absolute(space->source, path);
    g_autoptr(GPtrArray) hosts = guest_candidates(space->source, space->abi->arch, path);
    each_in (char, host, hosts) {
        g_autoptr(Binary) binary = binary_open(host, guest, space->source, NULL);
        if (binary && match_binary(space->core, binary, bias))
            return g_steal_pointer(&binary);
    }
    return NULL;
}

/* LAST is an address in its writable part, or failing that anywhere in it. */
static void add_library(AddressSpace *space, const char *name, uint64_t bias, uint64_t last)
{
    g_autofree char *mapped = mapped_path_at(space->core, last);
    const char *path = mapped && (!name || !g_path_is_absolute(name)) ? mapped : name;
    if (!path || !*path || address_space_module(space, last) || space->modules->len >= MOST_MODULES)
        return;
    Binary *binary = find_library(space, path, bias);
    binary = binary ? binary : find_library(space, mapped, bias);
    /* Some kernels name a file on an overlay from the overlay's root, and not the process's. */
    if (!binary && name && *name && (binary = find_library(space, name, bias)))
        path = name;
    binary = binary ? binary : rebuild(space, bias);
    g_autofree char *guest = guest_absolute(space->source, path);
    add_module(space, guest, binary, bias, last);
}

static uint64_t find_linker_list(const AddressSpace *space, const Module *program)
{
    const GElf_Phdr *dynamic = binary_segment(program->binary, PT_DYNAMIC);
    uint64_t words = dynamic ? MIN(dynamic->p_filesz, PAGE) / space->abi->word : 0;
    for (unsigned i = 0; i < words; i += 2)
        if (word_of(space, program->bias + dynamic->p_vaddr, i) == DT_DEBUG)
            return word_of(space, program->bias + dynamic->p_vaddr, i + 1);
    return 0;
}

static void add_linked_libraries(AddressSpace *space, const Module *program)
{
    uint64_t list = find_linker_list(space, program);
    for (int spaces = 0; list && spaces < MOST_NAMESPACES; spaces++) {
        uint64_t map = word_of(space, list, DEBUG_MAP);
        for (int count = 0; map && count < MOST_MODULES; count++) {
            add_library(space, corefile_string(space->core, word_of(space, map, MAP_NAME)),
                        word_of(space, map, MAP_BIAS), word_of(space, map, MAP_DYNAMIC));
            map = word_of(space, map, MAP_NEXT);
        }
        bool has_next = address_space_number(space, list, sizeof(int32_t)) >= 2;
        list = has_next ? word_of(space, list, DEBUG_NEXT) : 0;
    }
}

static void add_dynamic_linker(AddressSpace *space, const Module *program)
{
    const GElf_Phdr *name = binary_segment(program->binary, PT_INTERP);
    const uint8_t *text =
        name ? binary_file_bytes(program->binary, name->p_offset, name->p_filesz) : NULL;
    uint64_t base = corefile_auxv(space->core, AT_BASE);
    g_autofree char *path = text ? g_strndup((const char *)text, name->p_filesz) : NULL;
    if (path && base)
        add_library(space, path, base, base);
}

/* Those that the kernel lists and the dynamic linker does not, as when its list was cut off. */
static void add_mapped_libraries(AddressSpace *space)
{
    const GArray *files = space->core->files;
    for (guint i = 0; i < files->len; i++) {
        const MappedFile *file = &g_array_index(files, MappedFile, i);
        const MappedFile *last = file;
        bool has_code = false;
        for (guint j = i; file->offset == 0 && j < files->len; j++) {
            const MappedFile *part = &g_array_index(files, MappedFile, j);
            if (!g_str_equal(part->path, file->path) || (j > i && part->offset == 0))
                break;
            has_code |= address_space_is_code(space, part->start);
            last = part;
        }
        const uint8_t *head = corefile_bytes(space->core, file->start, SELFMAG);
        bool may_be_elf = head ? memcmp(head, ELFMAG, SELFMAG) == 0 : space->core->cut_off;
        /* V8 maps a part of its program a second time, far from the first. */
        if (has_code && may_be_elf && !address_space_module(space, file->start))
            add_library(space, NULL, file->start, last->start);
    }
}

static void add_vdso(AddressSpace *space)
{
    uint64_t base = corefile_auxv(space->core, AT_SYSINFO_EHDR);
    const Segment *segment = base ? corefile_segment(space->core, base) : NULL;
    if (!segment)
        return;
    const uint8_t *bytes = corefile_bytes(space->core, base, segment->end - base);
    size_t size = MIN(segment->end - base, 16 * PAGE);
    Binary *binary = bytes ? binary_from_memory(g_memdup2(bytes, size), size, space->source) : NULL;
    Module *module = add_module(space, "[vdso]", binary, base, base);
    module->bias -= binary ? binary_base(binary) : 0;
    module->start = base;
    module->end = base + size;
    module->is_vdso = true;
}

/* What the process may have called its program, likeliest first. */
static GPtrArray *program_names(const CoreFile *core)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    char *mapped = mapped_path_at(core, corefile_auxv(core, AT_ENTRY));
    const char *started = corefile_string(core, corefile_auxv(core, AT_EXECFN));
    if (mapped)
        g_ptr_array_add(names, mapped);
    if (started && *started)
        g_ptr_array_add(names, g_strdup(started));
    /* The command's words are joined by spaces, which its first may hold too. */
    for (size_t i = 1; core->command && i <= strlen(core->command); i++)
        if (core->command[i] == ' ' || core->command[i] == '\0')
            g_ptr_array_add(names, g_strndup(core->command, i));
    g_ptr_array_add(names, g_strdup(core->name && *core->name ? core->name : "program"));
    return names;
}

static bool add_named_program(AddressSpace *space, const char *name, GError **error)
{
    const CoreSource *source = space->source;
    g_autofree char *guest = guest_absolute(source, name);
    g_autoptr(Binary) binary = binary_open(source->exe, guest, source, error);
    uint64_t bias = 0;
    if (!binary)
        return false;
    if (!match_program(space->core, binary, &bias))
        return error_usage(error, "%s is not the program, or not the build, that %s is of (%s, %s)",
                           source->exe, source->origin, name, arch_name(space->abi->arch));
    add_module(space, guest, g_steal_pointer(&binary), bias, 0);
    return true;
}

static bool add_program(AddressSpace *space, GError **error)
{
    const CoreSource *source = space->source;
    g_autoptr(GPtrArray) names = program_names(space->core);
    if (source->exe)
        return add_named_program(space, names->pdata[0], error);

    each_in (char, name, names) {
        g_autofree char *guest = guest_absolute(source, name);
        g_autoptr(GPtrArray) hosts = guest_candidates(source, space->abi->arch, name);
        each_in (char, host, hosts) {
            g_autoptr(Binary) binary = binary_open(host, guest, source, NULL);
            uint64_t bias = 0;
            if (binary && match_program(space->core, binary, &bias)) {
                add_module(space, guest, g_steal_pointer(&binary), bias, 0);
                return true;
            }
        }
    }
    return error_set(error, ERROR_NOT_FOUND, "cannot find the build of %s that %s is of%s",
                     (char *)names->pdata[0], source->origin,
                     source->search ? "; name it with --exe" : "");
}

AddressSpace *address_space_open(const CoreSource *source, GError **error)
{
    const CoreFile *core = corefile_open(source->core, source->origin, error);
    if (!core)
        return NULL;
    g_autofree AddressSpace *space = g_new0(AddressSpace, 1);
    *space = (AddressSpace){source, core, core->abi, g_ptr_array_new()};
    if (!add_program(space, error))
        return NULL;

    const Module *program = space->modules->pdata[0];
    add_vdso(space);
    add_dynamic_linker(space, program);
    add_linked_libraries(space, program);
    add_mapped_libraries(space);
    return g_steal_pointer(&space);
}

Module *address_space_module(const AddressSpace *space, uint64_t address)
{
    each_in (Module, module, space->modules) {
        if (address >= module->start && address < module->end)
            return module;
    }
    return NULL;
}

bool address_space_is_code(const AddressSpace *space, uint64_t address)
{
    const Segment *segment = corefile_segment(space->core, address);
    if (segment)
        return segment->flags & PF_X;
    const Module *module = address_space_module(space, address);
    const GElf_Phdr *load =
        module && module->binary ? binary_load_at(module->binary, address - module->bias) : NULL;
    return load && load->p_flags & PF_X;
}

const uint8_t *address_space_bytes(const AddressSpace *space, uint64_t address, uint64_t size)
{
    const uint8_t *bytes = corefile_bytes(space->core, address, size);
    const Module *module = bytes ? NULL : address_space_module(space, address);
    if (!module || !module->binary)
        return bytes;
    const GElf_Phdr *load = binary_load_at(module->binary, address - module->bias);
    if (!load || load->p_flags & PF_W)
        return NULL;
    return binary_bytes(module->binary, address - module->bias, size);
}

uint64_t address_space_number(const AddressSpace *space, uint64_t address, size_t size)
{
    const uint8_t *bytes = address_space_bytes(space, address, size);
    return bytes ? abi_read_number(bytes, size) : 0;
}

bool address_space_function(const AddressSpace *space, uint64_t address, uint64_t *start,
                            uint64_t *end)
{
    const Module *module = address_space_module(space, address);
    const Symbol *symbol = module && module->binary
                               ? symtab_function_at(module->binary, address - module->bias)
                               : NULL;
    if (!symbol)
        return false;
    *start = symbol->start + module->bias;
    *end = symbol->end + module->bias;
    return true;
}
