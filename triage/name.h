/* Function names, as linkers, debuggers and runtimes spell them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A copy of NAME, demangled if it is a C++ name. */
char *name_demangle(const char *name);

/* False for "??", "(null)" and other stand-ins for a name. */
bool name_is_known(const char *name);

/* NAME without what changes from build to build: return type, parameters, template arguments,
 * versions, hashes, and the marks of compilers' clones and closures. */
char *name_plain(const char *name);

/* The first template argument in a name such as "void Pool<T>::take() [with T = vm::Slot]", without
 * its namespaces. NULL if there is none, or it is not a class. */
char *name_instance(const char *name);

/* The part of a plain name after its namespaces and classes. */
const char *name_last(const char *plain);

/* Whether two plain names are one, though one of them may lack some outer namespaces. */
bool name_same(const char *a, const char *b);

/* The words of a plain name's last part, in lower case: "gcMarkRoots" gives gc, mark, roots. */
GStrv name_words(const char *plain);

/* Whether TEXT is among the space-separated names of LIST, in which * at either end of a name
 * stands for any text. */
bool name_listed(const char *text, const char *list);
