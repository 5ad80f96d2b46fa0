#include "web/lists.h"

#include "base/units.h"
#include "images/arch.h"

void filters_begin(Page *page)
{
    /* Otherwise Back would bring the old rows under the values that were chosen since. */
    html(page, "<form class=\"filters wide\" role=\"search\" action=\"%s\" autocomplete=\"off\">",
         page_context(page)->path);
}

void filters_end(Page *page)
{
    html(page, "<button>Show</button></form>");
}

void part_select(Page *page, const char *label, const char *name, const char *const *choices)
{
    const char *current = page_parameter(page, name);
    bool listed = !*current;
    html(page, "<label>%s<select name=\"%s\">", label, name);
    for (; *choices; choices += 2) {
        bool chosen = g_str_equal(current, choices[0]);
        html(page, "<option value=\"%s\" %s>%s</option>", choices[0], chosen ? "selected" : "",
             choices[1]);
        listed |= chosen;
    }
    if (!listed)
        html(page, "<option value=\"%s\" selected>%s%s</option>", current,
             g_str_equal(name, "since") ? "since " : "", current);
    html(page, "</select></label>");
}

void part_arch_select(Page *page)
{
    const char *choices[2 * ARCH_COUNT + 3] = {"", "all"};
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        choices[2 + 2 * arch] = choices[3 + 2 * arch] = arch_name(arch);
    part_select(page, "Architecture", "arch", choices);
}

void part_input(Page *page, const char *label, const char *name, const char *example)
{
    html(page,
         "<label class=\"grow\">%s<input type=\"search\" name=\"%s\" value=\"%s\" "
         "placeholder=\"%s\"></label>",
         label, name, page_parameter(page, name), example);
}

void part_keep_parameters(Page *page, const char *const *except)
{
    const char *name;
    const json_t *value;
    json_object_foreach ((json_t *)page_context(page)->parameters, name, value)
        if (!g_strv_contains(except, name))
            html(page, "<input type=\"hidden\" name=\"%s\" value=\"%s\">", name,
                 json_string_value(value));
}

guint part_limit(Page *page, const char *noun, guint total, guint usual)
{
    const PageContext *context = page_context(page);
    if (total <= usual || context->files)
        return total;
    g_autofree char *name = g_strdelimit(g_ascii_strdown(noun, -1), " ", '-');
    if (g_str_equal(page_parameter(page, "all"), name)) {
        html(page, "<p class=\"rest\" id=\"%s\">All %s %s.</p>", name, units_count(total).text,
             noun);
        return total;
    }
    html(page, "<p class=\"rest\">The first %u of %s %s. <a href=\"%s#%s\">Show all</a></p>", usual,
         units_count(total).text, noun, page_url_with(page, context->path, "all", name), name);
    return usual;
}

static void link_to_page(Page *page, int64_t number, const char *text)
{
    page_link(page, page_url_with(page, page_context(page)->path, "page", units_id(number).text),
              text);
}

void part_pager(Page *page, int64_t size, int64_t shown, int64_t total)
{
    int64_t number = page_number(page_context(page)) + 1;
    int64_t before = (number - 1) * size;
    if (number == 1 && !shown)
        return;
    html(page, "<nav class=\"pager\" aria-label=\"Pages\">");
    if (number > 1)
        link_to_page(page, shown ? number - 1 : 1, shown ? "← Previous" : "← First page");
    if (shown)
        html(page, "<span>%s–%s%s%s</span>", units_count(before + 1).text,
             units_count(before + shown).text, total == TOTAL_UNKNOWN ? "" : " of ",
             total == TOTAL_UNKNOWN ? "" : units_count(total).text);
    if (total == TOTAL_UNKNOWN ? shown >= size : before + shown < total)
        link_to_page(page, number + 1, "Next →");
    html(page, "</nav>");
}
