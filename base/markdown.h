/* Puts text from tests, logs and commits into Markdown so that it stays text: it makes no markup,
 * link or mention. Each appends to PAGE. */
#pragma once

#include <glib.h>

/* As code within a line. Line ends become spaces. */
void markdown_code(GString *page, const char *text);

/* As a fenced block, with a blank line after it. */
void markdown_block(GString *page, const char *text);
