#include "emit/fortran/parts.h"

#include "emit/names.h"
#include "ir/members.h"

#include <cctype>

namespace ebbtide::emit::fortran {

using namespace ir;

std::vector<Part> parts_of(const Var& var) {
    if (var->owner) {
        std::vector<Part> parts = parts_of(var->owner);
        parts.push_back({var, var->owner->shape.size(), var->shape.size(), var->field->storage});
        return parts;
    }
    std::vector<Part> parts = {{var, 0, var->shape.size(), var->storage}};
    for (const Link& link : var->links) {
        const auto start = static_cast<std::size_t>(link.dimension);
        parts.back().end = start;
        parts.push_back({var, start, var->shape.size(), link.storage, true});
    }
    return parts;
}

Part part_with(const Var& var, std::size_t dimension) {
    const std::vector<Part> parts = parts_of(var);
    for (const Part& part : parts)
        if (dimension < part.end) return part;
    return parts.back();
}

std::vector<std::size_t> written_dimensions(const Var& var, std::size_t first, std::size_t end) {
    std::vector<std::size_t> dimensions;
    for (std::size_t d = first; d < end; ++d)
        if (!var->unit_dimensions.contains(static_cast<int>(d))) dimensions.push_back(d);
    return dimensions;
}

std::size_t rank_of(const Part& part) { return written_dimensions(part.var, part.first, part.end).size(); }

bool is_plain(const Var& var) { return !var->owner && var->links.empty() && var->unit_dimensions.empty(); }

Cast cast_between(const Var& source, const Var& receiver) {
    if (!source->object) return Cast::None;
    const ObjectType& from = *source->object;
    const auto is_unlimited = [](const ObjectType& type) { return type.spelling.text == "class(*)"; };
    if (!receiver->object) return is_unlimited(from) ? Cast::Down : Cast::None;
    const ObjectType& to = *receiver->object;
    if (is_unlimited(to)) return Cast::None;
    if (is_unlimited(from)) return Cast::Down;
    const auto module_of = [](const ObjectType& type) {
        return type.spelling.imports.empty() ? "" : type.spelling.imports.front().module;
    };
    const bool are_records = from.form == ObjectType::Form::Record && to.form == ObjectType::Form::Record;
    if (!are_records || (from.name == to.name && (module_of(from) == module_of(to) || !from.is_polymorphic)))
        return Cast::None;
    if (!from.is_polymorphic || to.fields.size() < from.fields.size())
        return to.is_polymorphic ? Cast::None : Cast::Parent;
    return to.fields.size() > from.fields.size() ? Cast::Down : Cast::Either;
}

std::string fitted_name(const std::string& base) {
    std::string name;
    std::uint32_t hash = 2166136261U;
    for (const char c : lower_case(base)) {
        hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
        if (std::isalnum(static_cast<unsigned char>(c)) != 0)
            name += c;
        else if (!name.ends_with('_'))
            name += '_';
    }
    return name.size() <= 58 ? name : name.substr(0, 47) + "_" + std::to_string(hash);
}

} // namespace ebbtide::emit::fortran
