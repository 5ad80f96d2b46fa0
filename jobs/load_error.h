/* What the dynamic loader says when a program cannot start, or cannot bind a symbol later on. */
#pragma once

#include "base/struct_type.h"

/* Each follows ": " and ends its line. Group 1 is the file that the loader complains of, 2 is the
 * complaint, and 3 a missing symbol. */
#define LOAD_ERROR_OF_LIBRARY "error while loading shared libraries: (.+?): (.*)"
#define LOAD_ERROR_OF_VERSION "([^:\\n]+): (version `[^'\\n]+' not found) \\(required by .*"
#define LOAD_ERROR_OF_SYMBOL "symbol lookup error: (.+?): (undefined symbol: ([^\\s,]+).*)"

typedef struct {
    char *file;      /* A library; with a symbol, the file that needs it. */
    char *complaint; /* "cannot open shared object file: No such file or directory" */
    char *symbol;    /* NULL if it is a library, or a version of one, that is missing. */
} LoadError;
DECLARE_STRUCT_TYPE(LoadError, load_error)

/* NULL if LINE is not the loader's. */
LoadError *load_error_parse(const char *line);
