#include "web/page.h"

#include "base/text.h"
#include "triage/format/text.h"
#include "web/public_text.h"

struct Page {
    PageContext context;
    GString *markup;
    GPtrArray *strings;
};

int page_number(const PageContext *context)
{
    int64_t asked = g_ascii_strtoll(json_get_text(context->parameters, "page") ?: "1", NULL, 10);
    return (int)CLAMP(asked, 1, G_MAXINT - 1) - 1;
}

Page *page_new(const PageContext *context)
{
    Page *page = g_new(Page, 1);
    *page = (Page){*context, g_string_sized_new(1 << 15), g_ptr_array_new_with_free_func(g_free)};
    return page;
}

void page_free(Page *page)
{
    g_string_free(page->markup, true);
    g_ptr_array_unref(page->strings);
    g_free(page);
}

const PageContext *page_context(const Page *page)
{
    return &page->context;
}

const char *page_markup(const Page *page)
{
    return page->markup->str;
}

void page_append(Page *page, const char *literal, ...)
{
    va_list values;
    va_start(values, literal);
    g_autofree char *markup = g_markup_vprintf_escaped(literal, values);
    va_end(values);
    g_autoptr(GString) shown = g_string_new(markup);
    if (!page->context.signed_in)
        public_text_filter_markup(shown);
    g_string_append(page->markup, shown->str);
}

/* Takes TEXT. */
static const char *keep(Page *page, char *text)
{
    g_ptr_array_add(page->strings, text);
    return text;
}

const char *page_format(Page *page, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    g_autofree char *plain = g_malloc0(strlen(text) + 1);
    log_text_clean(plain, text, strlen(text), &(EscapeState){ESCAPE_NONE});
    return keep(page, text_visible(plain));
}

const char *page_parameter(const Page *page, const char *name)
{
    return json_get_text(page->context.parameters, name) ?: "";
}

static void add_parameter(GString *query, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    g_string_append_c(query, query->len ? '&' : '?');
    g_string_append_uri_escaped(query, name, NULL, false);
    g_string_append_c(query, '=');
    g_string_append_uri_escaped(query, value, ",/", false);
}

char *url_query(const json_t *parameters)
{
    GString *query = g_string_new(NULL);
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)parameters, name, value)
        add_parameter(query, name, json_string_value(value));
    return g_string_free(query, false);
}

const char *page_url(Page *page, const char *path, ...)
{
    GString *url = g_string_new(NULL);
    va_list pairs;
    va_start(pairs, path);
    for (const char *name; (name = va_arg(pairs, const char *));)
        add_parameter(url, name, va_arg(pairs, const char *));
    va_end(pairs);
    return keep(page, g_string_free(g_string_prepend(url, path), false));
}

const char *page_url_of(Page *page, const char *path, const json_t *parameters)
{
    g_autofree char *query = url_query(parameters);
    return keep(page, g_strconcat(path, query, NULL));
}

const char *page_url_with(Page *page, const char *path, const char *name, const char *value)
{
    g_autoptr(json_t) parameters = json_object();
    json_object_update(parameters, (json_t *)page->context.parameters);
    json_object_del(parameters, "page");
    json_object_set_new(parameters, name, json_text(value));
    return page_url_of(page, path, parameters);
}

void page_open_link(Page *page, const char *url)
{
    const char *target = page->context.files ? g_hash_table_lookup(page->context.files, url) : url;
    if (target)
        html(page, "<a href=\"%s\">", target);
    else
        html(page, "<a>");
}

void page_link(Page *page, const char *url, const char *text)
{
    page_open_link(page, url);
    html(page, "%s</a>", text);
}
