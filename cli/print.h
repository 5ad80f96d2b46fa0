/* Standard output. All text passes through text_printable(), so a log cannot drive the terminal. */
#pragma once

#include "base/struct_type.h"

void print_json(const json_t *value);
/* The same for a struct of TYPE, and for a list of them. */
void print_struct(const StructType *type, const void *value);
void print_struct_list(const StructType *type, const GPtrArray *list);

/* Each adds a newline. */
void print_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_heading(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_blank(void);

/* "Label     value", unless VALUE is NULL or empty. */
void print_field(const char *label, const char *value);

typedef struct Table Table;

/* HEADINGS are separated by tabs; one that starts with > is aligned right. */
Table *table_new(const char *headings);
/* One string for each heading, NULL for an empty cell. */
void table_add(Table *table, ...);
/* Prints and frees it. */
void table_print(Table *table);
