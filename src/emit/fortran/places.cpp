// The part of Expressions that names storage, and asks about it.
#include "emit/fortran/expressions.h"
#include "emit/fortran/parts.h"
#include "emit/lower.h"
#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>

namespace ebbtide::emit::fortran {

using namespace ir;

std::string Expressions::subscript(const Expr& given) {
    if (given->op != Op::Range) return compact(given);
    const std::vector<Expr>& range = given->operands;
    return compact(range[0]) + ":" + compact(range[1]) +
           (is_constant(range[2], 1) ? "" : ":" + compact(range[2]));
}

std::string Expressions::with_part(const std::string& before, const Part& part) {
    if (part.is_slot) return before + "%at";
    const Var& field = part.var->field;
    if (!part.var->owner) return names_.of(part.var);
    return field->access.empty() ? before + "%" + field->name : filled_in(field->access, {before});
}

Place Expressions::place(const Expr& access, Start start) {
    const Var& var = access->var;
    const std::vector<Expr>& given = access->operands;
    const std::size_t reach = given.size() - (start == Start::None ? 0 : 1);
    Place found;
    for (const Part& part : parts_of(var)) {
        if (part.is_slot && part.first > reach) break;
        const bool follows_array = !found.dimensions.empty();
        found.text = with_part(found.text, part);
        found.part = part;
        found.is_whole = !follows_array;
        found.is_component = follows_array;
        std::vector<std::string> words;
        for (const std::size_t d : written_dimensions(var, part.first, part.end)) {
            const bool is_open = start == Start::Section && d == reach;
            const bool is_given = d < given.size();
            words.insert(words.begin(), !is_given ? ":" : subscript(given[d]) + (is_open ? ":" : ""));
            found.is_whole &= !is_given;
            if (is_given && !is_open && given[d]->op != Op::Range) continue;
            if (follows_array) cannot_print(position, "an array of arrays", Language::Fortran);
            found.dimensions.push_back(d);
        }
        if (follows_array && part.is_handle())
            cannot_print(position, "an array of handles", Language::Fortran);
        if (!found.is_whole && !words.empty()) found.text += "(" + join(words) + ")";
    }
    return found;
}

std::string Expressions::whole_part(const Expr& query, std::size_t dimension) {
    const Var& var = query->var;
    std::string text;
    for (const Part& part : parts_of(var)) {
        text = with_part(text, part);
        if (dimension < part.end) break;
        std::vector<std::string> words;
        for (const std::size_t d : written_dimensions(var, part.first, part.end))
            words.insert(words.begin(),
                         compact(d < query->operands.size()
                                     ? query->operands[d]
                                     : lower_bound(var, static_cast<int>(d), query->operands)));
        if (!words.empty()) text += "(" + join(words) + ")";
    }
    return text;
}

Text Expressions::bound(const Expr& query) {
    const auto dimension = static_cast<std::size_t>(query->integer);
    if (query->var->unit_dimensions.contains(static_cast<int>(dimension)))
        return print(integer(0, query->type));
    const std::size_t position_in_part =
        written_dimensions(query->var, dimension, part_with(query->var, dimension).end).size();
    return call_with_kind(query->op == Op::LowerBound ? "lbound" : "ubound",
                          {whole_part(query, dimension), std::to_string(position_in_part)}, query->type);
}

Text Expressions::presence(const Expr& query) {
    const Part part = part_with(query->var, query->operands.size());
    if (part.is_handle())
        return call(part.storage == Storage::Allocatable ? "allocated" : "associated",
                    {whole_part(query, query->operands.size())});
    const Var& root = root_of(query->var);
    return root->is_optional && root->scope == Scope::Parameter ? call("present", {names_.of(root)})
                                                                : Text{".true."};
}

Start start_for(const Expr& address, const Var& receiver, std::size_t from) {
    const std::size_t left = address->var->shape.size() - address->operands.size();
    if (address->operands.empty() || is_section(address) || receiver->shape.size() != from + left + 1)
        return Start::None;
    return receiver->unit_dimensions.contains(static_cast<int>(from)) ? Start::Element : Start::Section;
}

} // namespace ebbtide::emit::fortran
