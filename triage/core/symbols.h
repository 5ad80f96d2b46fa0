/* Between places in a program's code and their names. Each call starts one helper process, so ask
 * for many at once. A damaged file is an error, never a crash or a hang. */
#pragma once

#include "base/cancel.h"
#include "triage/evidence.h"

typedef enum {
    SYMBOLS_FILE_OFFSETS, /* Places are offsets in the file. */
    SYMBOLS_ADDRESSES,    /* Places are addresses as linked, before any load bias. */
} SymbolsUnit;

typedef struct {
    const char *path; /* A program or library, on this host. */
    const char *root; /* An image whose /usr/lib/debug may have its debug file. May be NULL. */
    SymbolsUnit unit;
} SymbolsModule;

typedef struct {
    /* Frame, innermost first: any inlined functions, then the real one. Never empty, but where
     * nothing is known its one frame has no function. */
    GPtrArray *frames;
    char *symbol;           /* The real function, as symbols_locate() takes it. May be NULL. */
    uint64_t symbol_offset; /* From the start of `symbol`. */
} SymbolsPlace;

/* A SymbolsPlace for each of the COUNT PLACES, in order. */
GPtrArray *symbols_describe(const SymbolsModule *module, const uint64_t *places, size_t count,
                            Cancel *cancel, GError **error);

/* From `start` up to, but not including, `end`. Thumb code's low bit is never set. */
typedef struct {
    uint64_t start;
    uint64_t end;
} SymbolsRange;

/* For each of NAMES, in order, a GArray of the SymbolsRanges of its code, by rising start; empty if
 * the module has none. A name is "FILE:LINE", where FILE is any tail of the source's path and the
 * nearest line with code stands for LINE, or a function's: mangled, or demangled with or without
 * its parameters and scope. A function's own body is found with its inlined copies and the parts
 * that the compiler split off (NAME.cold), unless NAME is itself such a part. */
GPtrArray *symbols_locate(const SymbolsModule *module, const char *const *names, Cancel *cancel,
                          GError **error);

/* The name of the data that the instruction at the address CODE uses: the static variable at the
 * address VARIABLE, or if that is 0, a struct's field. NULL if it has none. */
char *symbols_name_data(const SymbolsModule *module, uint64_t variable, uint64_t code,
                        Cancel *cancel);
