#include "frontend/fortran/library/module_file.h"

#include "ir/diagnostic.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <zlib.h>

namespace ebbtide::frontend::fortran {
namespace {

bool is_blank(char character) { return character == ' ' || character == '\n'; }

/// Takes the next item from the front of `rest`; an empty one at the end of a list.
Item take(std::string_view& rest) {
    const char* next = rest.data();
    const char* const end = next + rest.size();
    while (next != end && is_blank(*next)) ++next;
    const char* const start = next;
    int depth = 0;
    // A quote inside a string is doubled, so it reads as the end of one string and the start of another.
    for (bool quoted = false; next != end; ++next) {
        const char character = *next;
        if (character == '\'') quoted = !quoted;
        if (quoted) continue;
        if (depth == 0 && (character == ')' || is_blank(character))) break;
        if (character == '(') ++depth;
        if (character == ')' && --depth == 0) {
            ++next;
            break;
        }
    }
    rest = {next, end};
    return {{start, next}};
}

std::vector<Item> split(std::string_view text) {
    std::vector<Item> items;
    for (Item item = take(text); !item.text.empty(); item = take(text)) items.push_back(item);
    return items;
}

std::string unzipped(const std::string& path) {
    gzFile file = gzopen(path.c_str(), "rb");
    if (!file) return {};
    std::string text;
    std::array<char, 1 << 16> buffer{};
    for (;;) {
        const int count = gzread(file, buffer.data(), buffer.size());
        if (count <= 0) break;
        text.append(buffer.data(), count);
    }
    gzclose(file);
    return text;
}

void add_specifics(std::vector<long>& specifics, const std::vector<Item>& ids, std::size_t first) {
    for (std::size_t k = first; k < ids.size(); ++k) specifics.push_back(ids[k].number());
}

} // namespace

std::vector<Item> Item::items() const { return is_list() ? split(text.substr(1)) : std::vector<Item>(); }

Item Item::operator[](std::size_t k) const {
    std::string_view rest = is_list() ? text.substr(1) : "";
    for (; k > 0; --k) take(rest);
    return take(rest);
}

bool Item::has(std::string_view word) const {
    return std::ranges::any_of(items(), [&](const Item& item) { return item.text == word; });
}

std::string Item::unquoted() const {
    std::string plain;
    for (std::size_t k = 1; k + 1 < text.size(); ++k) {
        constexpr std::size_t digits = 8;
        if (text.substr(k, 2) == "\\U" && k + 2 + digits < text.size()) {
            unsigned code = 0;
            std::from_chars(&text[k + 2], &text[k + 2 + digits], code, 16);
            plain.push_back(static_cast<char>(code));
            k += 1 + digits;
            continue;
        }
        if (text[k] == '\'' || text[k] == '\\') ++k;
        plain.push_back(text[k]);
    }
    return plain;
}

long Item::number() const {
    long value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
}

Entity component_of(const Item& item) {
    return {.name = item[1].unquoted(),
            .attributes = item[6],
            .type = item[2],
            .value = item[8],
            .shape = item[3],
            .is_private = item[7].text == "PRIVATE"};
}

ModuleFile::ModuleFile(const std::string& path) : text_(unzipped(path)) {
    if (!text_.starts_with("GFORTRAN module version")) {
        text_.clear();
        return;
    }
    enum Section { Operators, UserOperators, Generics, Symbols = 6, Names, Count };
    std::vector<Item> sections =
        split(std::string_view(text_).substr(std::min(text_.find('\n'), text_.size())));
    const bool known = text_.starts_with("GFORTRAN module version '15'");
    if (!known || sections.size() < Count)
        throw ir::Refusal({std::make_shared<const std::string>(path)},
                          "this module file is damaged, or not in the format of gfortran 8 to 14",
                          "build the library again, or add the source of the module to the command");
    const std::vector<Item> symbols = sections[Symbols].items();
    for (std::size_t k = 0; k + 6 <= symbols.size(); k += 6)
        entries_[symbols[k].number()] = {symbols[k + 1], symbols[k + 2], symbols[k + 3], symbols[k + 5]};
    const std::vector<Item> visible = sections[Names].items();
    for (std::size_t k = 0; k + 3 <= visible.size(); k += 3)
        names[visible[k].unquoted()] = visible[k + 2].number();

    for (const Item& generic : sections[Generics].items())
        add_specifics(generics[generic[0].unquoted()], generic.items(), 2);
    for (const Item& generic : sections[UserOperators].items())
        add_specifics(generics["operator(." + generic[0].unquoted() + ".)"], generic.items(), 2);
    // In gfortran's order, which has each comparison in its old spelling too.
    static constexpr std::array operators = {
        "+",  "-", "+",  "-", "*",  "/",  "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==",
        "/=", ">", ">=", "<", "<=", "==", "/=", ">",  ">=",    "<",    "<=",    ".not."};
    for (std::size_t k = 0; k < operators.size(); ++k)
        add_specifics(generics["operator(" + std::string(operators[k]) + ")"], sections[Operators][k].items(),
                      0);
    add_specifics(generics["assignment(=)"], sections[Operators][operators.size()].items(), 0);
}

Entity ModuleFile::entity(long id) const {
    const auto found = entries_.find(id);
    if (found == entries_.end()) return {};
    const auto& [name, origin, binding, body] = found->second;
    Entity entity{name.unquoted(), origin.unquoted(), binding.unquoted()};
    std::string_view rest = body.text.substr(1);
    entity.attributes = take(rest);
    entity.components = take(rest);
    if (!entity.components.is_empty()) take(rest); // Their default access.
    entity.type = take(rest);
    take(rest); // The namespace of the dummy arguments.
    take(rest); // The next in COMMON.
    entity.dummies = take(rest);
    if (entity.flavour() == "PARAMETER") entity.value = take(rest);
    entity.shape = take(rest);
    take(rest); // The result variable.
    entity.bindings = take(rest)[1];
    return entity;
}

} // namespace ebbtide::frontend::fortran
