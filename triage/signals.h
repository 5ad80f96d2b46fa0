/* Fatal signals, under the many names that logs give them. Numbers are Linux's. */
#pragma once

#include <stdbool.h>

/* From "11", "SIGSEGV", "Segmentation fault", "EXC_BAD_ACCESS" and the like. 0 if unknown. */
int signal_parse(const char *text);

/* "SIGSEGV". NULL if there is no such signal. */
const char *signal_name(int signal);

/* A bad memory access. */
bool signal_is_fault(int signal);
