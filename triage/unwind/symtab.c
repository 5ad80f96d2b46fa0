#include "triage/unwind/symtab.h"

#include "triage/unwind/debugfile.h"

enum {
    /* How far back to look for a function that holds smaller ones. */
    MOST_NESTED_SYMBOLS = 16
};

/* Prefers the name that a programmer would have called: a public one, with few underscores. */
static int rank_name(const GElf_Sym *entry, const char *name)
{
    return (entry->st_size ? 64 : 0) + (GELF_ST_BIND(entry->st_info) != STB_LOCAL ? 8 : 0) -
           (int)MIN(strspn(name, "_"), 3) * 2 - (strchr(name, '@') != NULL);
}

/* False if FILE has no such table. */
static bool add_symbols(GArray *symbols, const Binary *file, const char *table)
{
    GElf_Shdr header;
    Elf_Scn *section = file ? binary_section(file, table, &header) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym entry;

    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        bool is_label = type == STT_NOTYPE && GELF_ST_BIND(entry.st_info) == STB_GLOBAL;
        if ((type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) ||
            entry.st_shndx == SHN_UNDEF || (entry.st_size == 0 && header.sh_type == SHT_DYNSYM))
            continue;
        const char *name = elf_strptr(file->elf, header.sh_link, entry.st_name);
        GElf_Shdr home;
        if (!name || !*name || !gelf_getshdr(elf_getscn(file->elf, entry.st_shndx), &home) ||
            !(home.sh_flags & SHF_EXECINSTR))
            continue;
        uint64_t start =
            entry.st_value - (file->header.e_machine == EM_ARM ? entry.st_value & 1 : 0);
        uint64_t end = entry.st_size ? start + entry.st_size : home.sh_addr + home.sh_size;
        Symbol symbol = {
            start, end, name, entry.st_size > 0, type == STT_GNU_IFUNC, rank_name(&entry, name)};
        g_array_append_val(symbols, symbol);
    }
    return data != NULL;
}

static int compare_symbols(const void *a, const void *b)
{
    const Symbol *first = a;
    const Symbol *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return first->rank - second->rank;
}

/* Assembly code often gives no size. In a full table, such a function ends where the next starts.
 */
static void end_unsized_symbols(GArray *symbols)
{
    uint64_t next = UINT64_MAX;
    for (guint i = symbols->len; i-- > 0;) {
        Symbol *symbol = &g_array_index(symbols, Symbol, i);
        if (i + 1 < symbols->len && symbol[1].start > symbol->start)
            next = symbol[1].start;
        if (!symbol->sized)
            symbol->end = MIN(symbol->end, next);
    }
}

GArray *symtab_functions(Binary *binary)
{
    if (binary->lazy.symbols)
        return binary->lazy.symbols;
    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    if (!add_symbols(symbols, debugfile_find(binary), ".symtab") &&
        !add_symbols(symbols, binary, ".symtab"))
        add_symbols(symbols, binary, ".dynsym");
    g_array_sort(symbols, compare_symbols);
    end_unsized_symbols(symbols);
    return binary->lazy.symbols = symbols;
}

const Symbol *symtab_function_at(Binary *binary, uint64_t address)
{
    GArray *symbols = symtab_functions(binary);
    guint after = 0;
    for (guint high = symbols->len; after < high;) {
        guint middle = after + (high - after) / 2;
        if (g_array_index(symbols, Symbol, middle).start <= address)
            after = middle + 1;
        else
            high = middle;
    }
    for (guint i = after; i > 0 && after - i < MOST_NESTED_SYMBOLS; i--)
        if (address < g_array_index(symbols, Symbol, i - 1).end)
            return &g_array_index(symbols, Symbol, i - 1);
    return NULL;
}

/* The first variable that is called NAME, or with NULL that holds ADDRESS. Sets ENTRY, and gives
 * its name. */
static const char *find_variable(const Binary *binary, const char *name, uint64_t address,
                                 GElf_Sym *entry)
{
    GElf_Shdr header;
    Elf_Scn *section = binary_section(binary, ".symtab", &header);
    section = section ? section : binary_section(binary, ".dynsym", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

    for (int i = 0; data && gelf_getsym(data, i, entry); i++) {
        if (GELF_ST_TYPE(entry->st_info) != STT_OBJECT || entry->st_shndx == SHN_UNDEF)
            continue;
        const char *own = elf_strptr(binary->elf, header.sh_link, entry->st_name);
        if (own && *own &&
            (name ? g_str_equal(own, name) : address - entry->st_value < entry->st_size))
            return own;
    }
    return NULL;
}

uint64_t symtab_variable(const Binary *binary, const char *name)
{
    GElf_Sym entry;
    return find_variable(binary, name, 0, &entry) ? entry.st_value : 0;
}

const char *symtab_variable_at(Binary *binary, uint64_t address, uint64_t *offset)
{
    const Binary *debug = debugfile_find(binary);
    GElf_Sym entry = {0};
    const char *name = (debug ? find_variable(debug, NULL, address, &entry) : NULL)
                           ?: find_variable(binary, NULL, address, &entry);

    *offset = address - entry.st_value;
    return name;
}
