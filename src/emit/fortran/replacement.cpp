#include "emit/fortran/replacement.h"

#include "emit/fortran/source_file.h"

#include <algorithm>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

/// The text of one module.
class ModuleText {
public:
    ModuleText(const SourceFile& file, const ModuleLayout& layout,
               const std::vector<SourceStatement>& statements)
        : file_(file), layout_(layout) {
        int start = 0;
        for (const ModuleLayout& other : file.modules)
            if (other.end_line < layout.end_line) start = std::max(start, other.end_line);
        for (const SourceStatement& statement : statements)
            if (statement.first_line > start && statement.first_line <= layout.end_line)
                statements_.push_back(statement);
    }

    int end_of_declarations() const {
        return layout_.contains_line == 0 ? layout_.end_line : layout_.contains_line;
    }

    bool has(const std::string& name) const {
        return std::ranges::any_of(statements_,
                                   [&](const SourceStatement& s) { return mentions(s.text, name); });
    }

    /// The line of the declaration that gives `name` this attribute, or 0.
    int line_giving(const std::string& attribute, const std::string& name) const {
        for (const SourceStatement& statement : statements_) {
            const std::size_t colons = statement.text.find("::");
            const bool gives = colons == std::string::npos
                                   ? statement.text.starts_with(attribute + " ")
                                   : mentions(statement.text.substr(0, colons), attribute);
            if (statement.first_line < end_of_declarations() && gives &&
                !statement.text.starts_with("procedure") &&
                mentions(entities_in(statement.text.substr(colons == std::string::npos ? 0 : colons)),
                         name) &&
                !is_in_type(statement))
                return statement.first_line;
        }
        return 0;
    }

    /// Additions go before the line of a module's `contains` or `end`, so no statement may precede that on
    /// it.
    void require_own_line(int line, const std::string& keyword) const {
        bool is_first = false;
        for (const SourceStatement& statement : statements_) {
            if (statement.first_line != line || !statement.text.starts_with(keyword)) continue;
            is_first = statement.starts_line;
        }
        if (!is_first)
            throw Refusal(
                line_in(file_, line),
                "the derivative cannot be added to a module at a line that holds several statements",
                "put the module's 'contains' and its 'end' on lines of their own, in this file");
    }

private:
    bool is_in_type(const SourceStatement& statement) const {
        for (const SourceStatement* next = &statement; next != &statements_.back(); ++next) {
            const std::string text = replace_all(next->text, " ", "");
            if (text.starts_with("endtype") || text.starts_with("endsubroutine") ||
                text.starts_with("endfunction"))
                return next->first_line < end_of_declarations();
            if ((text.starts_with("type") && !text.starts_with("type(")) || mentions(next->text, "interface"))
                break;
        }
        return false;
    }

    const SourceFile& file_;
    const ModuleLayout& layout_;
    std::vector<SourceStatement> statements_;
};

/// What printed procedures need of a module.
struct Wishes {
    std::vector<Slot> slots;
    std::set<std::string> targets;
    std::map<std::string, bool> publics; ///< True where a submodule needs only the symbol.

    bool empty() const { return slots.empty() && targets.empty() && publics.empty(); }
};

Wishes wishes_for(const std::string& module, const Context& context) {
    Wishes wishes;
    for (const Slot& slot : context.needs.slots)
        if (slot.module == module) wishes.slots.push_back(slot);
    for (const Var& var : context.needs.globals)
        if (context.attributes.pointed_at.contains(var) && var->host.empty() && !var->common &&
            unit_of(context.job.program, var->container, var->position) == module)
            wishes.targets.insert(var->name);
    for (const Import& import : context.needs.hosted_privates)
        if (import.module == module) wishes.publics[import.name] = true;
    for (const Import& import : context.needs.imports)
        if (import.module == module && import.is_private) wishes.publics[import.name] = false;
    return wishes;
}

/// Leaves out what the text has already, as it may if it is a replacement itself.
std::string granted(const Wishes& wishes, const ModuleText& text, const SourceFile& file,
                    const std::string& module) {
    Writer out(form_of(file), 1);
    for (const Slot& slot : wishes.slots)
        if (!text.has(slot.name)) write_slot(slot, out);
    for (const std::string& name : wishes.targets)
        if (text.line_giving("target", name) == 0) out.line("target :: " + name);
    for (const auto& [name, is_optional] : wishes.publics) {
        const int line = text.line_giving("private", name);
        if (line == 0 && text.has(name)) {
            if (text.line_giving("public", name) == 0) out.line("public :: " + name);
        } else if (!is_optional) {
            throw Refusal(line_in(file, line),
                          "a derivative outside module '" + module + "' needs '" + name +
                              "', which is private",
                          "make it public, or leave it private only by the module's default");
        }
    }
    return out.text();
}

} // namespace

std::optional<OutputFile> replacement_of(const SourceFile& file,
                                         const std::map<std::string, Additions>& additions,
                                         std::vector<Insertion> insertions, Context& context) {
    std::vector<SourceStatement> statements;
    for (const ModuleLayout& layout : file.modules) {
        const auto found = additions.find(layout.name);
        const Wishes wishes = wishes_for(layout.name, context);
        if (found == additions.end() && wishes.empty()) continue;
        if (statements.empty()) statements = statements_of(context.job, file);
        const ModuleText text(file, layout, statements);
        Additions added = found == additions.end() ? Additions{} : found->second;
        added.declarations.insert(0, granted(wishes, text, file, layout.name));
        if (!added.declarations.empty()) {
            text.require_own_line(text.end_of_declarations(), layout.contains_line == 0 ? "end" : "contains");
            insertions.push_back({text.end_of_declarations(), 0, added.declarations});
        }
        if (added.procedures.empty()) continue;
        text.require_own_line(layout.end_line, "end");
        Writer out(form_of(file), 1);
        if (layout.contains_line == 0) out.line("contains");
        out.verbatim("\n");
        out.comment(banner(file.path) + " Compile this file in its place.");
        insertions.push_back({layout.end_line, 0, out.text() + added.procedures});
    }
    if (insertions.empty()) return std::nullopt;
    return OutputFile{.name = claim_stem(context.job, file.path, Language::Fortran) + extension_of(file.path),
                      .text = source_text(context.job, file.path, insertions),
                      .language = Language::Fortran,
                      .replaces = file.path};
}

} // namespace ebbtide::emit::fortran
