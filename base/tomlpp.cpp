/* Turns toml++'s tree into ours. The project's only C++. */
#include <algorithm>
#include <string>
#include <vector>

#include <glib.h>
#include <jansson.h>

#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 32
#include <toml++/toml.h>

extern "C" {
#include "base/list.h"
#include "base/tomlpp.h"
}

static_assert(TOML_MAX_NESTED_VALUES == TOML_DEPTH_LIMIT);

namespace
{

TomlPlace place_of(const toml::source_region &region)
{
    return {static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
}

bool is_before(TomlPlace a, TomlPlace b)
{
    return a.line != b.line ? a.line < b.line : a.column < b.column;
}

class Converter
{
  public:
    Converter(const char *name, const char *text) : file(name)
    {
        if (g_str_has_prefix(text, "\ufeff")) /* It has no column. */
            text = g_utf8_next_char(text);
        for (const char *at = text; at; at = strchr(at, '\n'), at += at != nullptr)
            lines.push_back(at);
    }

    Toml *convert(const toml::node &node, const char *key, TomlPlace key_place)
    {
        Toml *value = g_new0(Toml, 1);
        value->key = g_strdup(key);
        value->file = file;
        value->place = place_of(node.source());
        value->key_place = key_place;

        if (const auto *table = node.as_table()) {
            fill_table(value, *table);
        } else if (const auto *array = node.as_array()) {
            value->kind = TOML_ARRAY;
            value->items = list_new(toml_free);
            for (const toml::node &item : *array)
                g_ptr_array_add(value->items, convert(item, key, place_of(item.source())));
        } else {
            fill_plain(value, node);
        }
        return value;
    }

  private:
    const char *file;
    std::vector<const char *> lines;
    TomlPlace last = {0, 0};
    const char *last_at = nullptr;

    void fill_table(Toml *value, const toml::table &table)
    {
        std::vector<std::pair<const toml::key *, const toml::node *>> members;
        for (auto &&[name, member] : table)
            members.emplace_back(&name, &member);
        std::sort(members.begin(), members.end(), [](const auto &a, const auto &b) {
            return is_before(place_of(a.first->source()), place_of(b.first->source()));
        });

        value->kind = TOML_TABLE;
        value->items = list_new(toml_free);
        for (auto [name, member] : members)
            g_ptr_array_add(value->items, convert(*member, name->data(), place_of(name->source())));
    }

    void fill_plain(Toml *value, const toml::node &node)
    {
        if (const auto *string = node.as_string()) {
            value->kind = TOML_STRING;
            value->text = g_strdup(string->get().c_str());
            return;
        }
        value->text = as_written(value->place);
        if (const auto *integer = node.as_integer()) {
            value->kind = TOML_INTEGER;
            value->number = static_cast<double>(integer->get());
        } else if (const auto *real = node.as_floating_point()) {
            value->kind = TOML_FLOAT;
            value->number = real->get();
        } else if (const auto *flag = node.as_boolean()) {
            value->kind = TOML_BOOLEAN;
            value->number = flag->get();
        } else {
            value->kind = TOML_DATE;
        }
    }

    /* 0xC must reach a runtime as 0xC, and 1.10 as 1.10. Columns count characters, so a long line
     * is walked on from the value before, not from its start each time. */
    char *as_written(TomlPlace place)
    {
        if (place.line != last.line || place.column < last.column) {
            last = {place.line, 1};
            last_at = lines.at(place.line - 1);
        }
        last_at = g_utf8_offset_to_pointer(last_at, place.column - last.column);
        last = place;

        std::string word(last_at, strcspn(last_at, " \t\r\n,]}#"));
        word.erase(std::remove(word.begin(), word.end(), '_'), word.end());
        return g_strdup(word.c_str());
    }
};

} // namespace

Toml *tomlpp_parse(const char *file, const char *text, size_t size, GError **error)
{
    toml::parse_result result = toml::parse(std::string_view(text, size));
    if (result)
        return Converter(file, text).convert(result.table(), "", {1, 1});

    TomlPlace place = place_of(result.error().source());
    std::string cause(result.error().description());
    error_format(error, ERROR_USAGE, "%s:%d:%d: %s", file, place.line, place.column, cause.c_str());
    return nullptr;
}
