/* Names the code at an address, from DWARF or else from symbols. */
#pragma once

#include "triage/unwind/binary.h"

/* The Frames at ADDRESS, innermost first: inlined functions, then the real one. Never empty. Only
 * their function, file, line and inlined are set. */
GPtrArray *names_at(Binary *binary, uint64_t address);

/* The DIE of the real function at ADDRESS. */
bool names_function_at(Binary *binary, uint64_t address, Dwarf_Die *function);

/* Moves SCOPE to the block or inlined call in it that holds ADDRESS. */
bool names_enter_scope(Dwarf_Die *scope, uint64_t address);

/* What the linker calls a function's DIE. May be NULL. */
const char *names_symbol_of(Dwarf_Die *die);

/* NAME demangled, if it is mangled, and less any symbol version. */
char *names_demangle(const char *name, bool parameters);

/* The name, with its scope, of a function's or an inlined call's DIE. May be NULL. */
char *names_of_function(Dwarf_Die *die);

/* Where the inlined call DIE was made: its file, which may be NULL, and its LINE. */
char *names_call_site(Dwarf_Die *die, int *line);

/* The file that DWARF calls NAME in UNIT, made absolute where UNIT says how. */
char *names_source_path(Dwarf_Die *unit, const char *name);

/* The DIE that has UNIT's functions under it, which with -gsplit-dwarf is in another file. */
Dwarf_Die names_unit_body(Dwarf_Die *unit);

/* Calls VISIT for each DIE under PARENT that has TAG. */
typedef void (*DieFunc)(Dwarf_Die *die, void *data);
void names_each_die(Dwarf_Die *parent, int tag, DieFunc visit, void *data);

/* Calls VISIT for each range of DIE's code that the linker kept. */
typedef void (*RangeFunc)(uint64_t start, uint64_t end, Dwarf_Die *die, void *data);
void names_each_range(Dwarf_Die *die, RangeFunc visit, void *data);
