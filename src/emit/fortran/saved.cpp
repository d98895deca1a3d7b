#include "emit/fortran/saved.h"

#include "emit/fortran/source_file.h"

#include <algorithm>
#include <regex>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;
using Statements = std::vector<SourceStatement>;

bool matches(const std::string& text, const char* pattern) {
    // The standard matcher recurses on each character.
    return std::regex_search(text.substr(0, 400), std::regex(pattern));
}

bool is_heading(const std::string& text) {
    return !text.starts_with("end") && matches(text, R"((^|[ )])(subroutine|function) +\w+ *($|\(|bind))");
}

bool is_declaration(const std::string& text) {
    return text.find("::") != std::string::npos ||
           matches(
               text,
               R"(^(integer|real|double *precision|complex|logical|character|dimension)(?![a-z_])|^(type|class) *\()");
}

/// Whether a type declaration has `name` among its entities.
bool declares(const std::string& text, const std::string& name) {
    return is_declaration(text) && mentions(entities_in(text), name);
}

class Sharer {
public:
    Sharer(const SourceFile& file, const Statements& statements, const std::vector<Var>& saved,
           Context& context)
        : file_(file), statements_(statements), saved_(saved), context_(context),
          host_(context.job.program.routines.at(saved.front()->host)), module_(home_of(saved.front())) {}

    std::vector<Insertion> run() {
        require_plain_host();
        add_module();
        Writer opening(form_of(file_), 2), closing(form_of(file_), 2);
        std::vector<std::string> names, tests;
        for (const Var& var : saved_) {
            names.push_back(var->name);
            tests.push_back("rank(" + var->name + ") < 0");
        }
        opening.comment(
            "Added by Ebbtide: the derivatives share these saved variables, so a module holds them.");
        opening.line("if (" + join(tests, " .or. ") + ") continue");
        opening.line("block");
        opening.line("use " + module_ + ", only: " + join(names));
        closing.line("end block");
        found_.push_back({host_.first_statement.line, 0, opening.text()});
        found_.push_back({host_.end.line, 0, closing.text()});
        add_to_internal_procedures();
        return found_;
    }

private:
    [[noreturn]] void refuse(const Var& var, const std::string& why) const {
        throw Refusal(var->position,
                      "the derivative must share the saved variable '" + var->name + "' with '" + host_.name +
                          "', " + why,
                      "move the variable to a module or to COMMON");
    }

    void require_plain_host() const {
        for (const Position* place : {&host_.first_statement, &host_.end})
            if (file_of(context_.job.program, *place) != &file_ ||
                std::ranges::count(statements_, place->line, &SourceStatement::first_line) == 0 ||
                std::ranges::any_of(statements_, [&](const SourceStatement& statement) {
                    return statement.first_line == place->line && !statement.starts_line &&
                           (place == &host_.end ||
                            place->column > 1 + static_cast<int>(indent_of(place->line)));
                }))
                refuse(saved_.front(), "whose statements do not begin and end on lines of their own");
        for (const Var& var : saved_) {
            if (file_of(context_.job.program, var->position) == &file_ &&
                var->position.line > host_.first_statement.line)
                refuse(var, "which declares it among its statements");
            for (const SourceStatement& statement : statements_) {
                if (statement.first_line <= host_.position.line || statement.first_line >= host_.end.line)
                    continue;
                if (matches(statement.text, R"(^entry +\w)")) refuse(var, "which has an ENTRY");
                if (mentions(statement.text, var->name) &&
                    statement.first_line < host_.first_statement.line &&
                    matches(statement.text, R"(^(namelist */|equivalence *\(|\w+ *\([\w, ]*\) *=))"))
                    refuse(var, "where a namelist, an equivalence or a statement function names it");
            }
        }
    }

    std::size_t indent_of(int line) const {
        const std::string text = original_text(context_.job, file_.path);
        std::size_t start = 0;
        for (int k = 1; k < line; ++k) start = text.find('\n', start) + 1;
        return text.find_first_not_of(" \t0123456789", start) - start;
    }

    /// It goes first in the file, or after the modules that its types come from.
    void add_module() {
        Procedure holder(saved_.front()->host, context_, context_.needs);
        holder.imports.forget_hosts();
        std::vector<Entity> entities;
        entities.reserve(saved_.size());
        for (const Var& var : saved_) entities.push_back(definition_of(var, holder));
        int line = 1;
        for (const Import& import : holder.imports.used()) {
            context_.needs.imports.insert({import.module, import.name, "", import.is_private});
            for (const ModuleLayout& layout : file_.modules)
                if (layout.name == import.module) line = std::max(line, layout.end_line + 1);
        }
        if (line > host_.first_statement.line)
            refuse(*std::ranges::find_if(saved_, [](const Var& var) { return var->object != nullptr; }),
                   "whose own module declares its type");
        Writer out(form_of(file_));
        out.comment("Added by Ebbtide: the saved variables of " + host_.name + ".");
        out.line("module " + module_);
        out.indent();
        holder.imports.write(out);
        out.line("implicit none");
        for (const Entity& entity : entities) out.line(entity.attributes + " :: " + entity.declarator);
        for (const Var& var : saved_)
            if (var->is_thread_local) out.directive("threadprivate(" + var->name + ")");
        out.outdent();
        out.line("end module " + module_);
        found_.push_back({line, 0, out.text()});
    }

    /// They stand outside the BLOCK, and would see the unused declarations.
    void add_to_internal_procedures() {
        auto next = std::ranges::find(statements_, host_.end.line, &SourceStatement::first_line);
        if (next->text != "contains") return;
        for (++next; next != statements_.end() && is_heading(next->text);) {
            const SourceStatement& heading = *next;
            std::set<std::string> used, own;
            for (int depth = 0; next != statements_.end();) {
                const std::string& text = (next++)->text;
                for (const Var& var : saved_) {
                    if (mentions(text, var->name)) used.insert(var->name);
                    if (depth == 1 && declares(text, var->name)) own.insert(var->name);
                    if (mentions(heading.text, var->name)) own.insert(var->name);
                }
                if (is_heading(text)) ++depth;
                if (matches(text, R"(^end *($|subroutine|function))") && --depth == 0) break;
            }
            std::erase_if(used, [&](const std::string& name) { return own.contains(name); });
            if (used.empty()) continue;
            if (!(&heading + 1)->starts_line) refuse(saved_.front(), "which has a procedure on one line");
            Writer out(form_of(file_), 3);
            out.line("use " + module_ + ", only: " + join({used.begin(), used.end()}));
            found_.push_back({heading.last_line + 1, 0, out.text()});
        }
    }

    const SourceFile& file_;
    const Statements& statements_;
    const std::vector<Var>& saved_;
    Context& context_;
    const Routine& host_;
    std::string module_;
    std::vector<Insertion> found_;
};

} // namespace

std::vector<Insertion> share_saved_locals(const SourceFile& file, Context& context) {
    const Program& program = context.job.program;
    std::map<std::string, std::vector<Var>> by_host;
    for (const Var& var : context.needs.globals) {
        if (var->host.empty() || var->common) continue;
        const auto host = program.routines.find(var->host);
        const SourceFile* home =
            host == program.routines.end() ? nullptr : file_of(program, host->second.position);
        if (!home)
            throw Refusal(var->position,
                          "the derivative must share the saved variable '" + var->name +
                              "', whose routine is not in a file of its own",
                          "move the variable to a module or to COMMON");
        if (home == &file && std::ranges::count(by_host[var->host], var->name, &Variable::name) == 0)
            by_host[var->host].push_back(var);
    }
    if (by_host.empty()) return {};
    const Statements statements = statements_of(context.job, file);
    std::vector<Insertion> insertions;
    for (const auto& [host, saved] : by_host) {
        // The text may be a replacement already.
        if (std::ranges::count(statements, "module " + home_of(saved.front()), &SourceStatement::text) > 0)
            continue;
        const std::vector<Insertion> more = Sharer(file, statements, saved, context).run();
        insertions.insert(insertions.end(), more.begin(), more.end());
    }
    return insertions;
}

} // namespace ebbtide::emit::fortran
