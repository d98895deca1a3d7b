// Indented, wrapped lines of source text, and the small pieces of text that both printers use.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit {

enum class Form { C, FreeFortran, FixedFortran };

class Writer {
public:
    explicit Writer(Form form, int depth = 0) : form_(form), depth_(depth) {}

    /// One statement, broken at its loosest operators if it is too long.
    void line(const std::string& statement);
    /// The user's own statement, which is wrapped only where the language demands it.
    void source(const std::string& text);
    /// What follows `#pragma omp` or `!$omp`, or `acc` in the place of `omp`.
    void directive(const std::string& clauses, const std::string& standard = "omp");
    /// Any text at all: nothing in it can end the comment. Empty text writes none.
    void comment(const std::string& words);
    /// One empty line, except at the start of a block or after another.
    void gap();
    /// Whole lines, as they are.
    void verbatim(const std::string& lines);
    void indent();
    void outdent() { --depth_; }
    /// For text that has to be known before what precedes it can be written.
    Writer aside() const { return Writer(form_, depth_); }
    bool fits(const std::string& statement) const { return margin().size() + statement.size() <= width(); }
    const std::string& text() const { return text_; }

private:
    std::size_t width() const { return form_ == Form::FixedFortran ? 72 : 99; }
    std::string margin() const;
    void wrap(const std::string& text, const std::string& start, const std::string& restart,
              const std::string& unfinished);

    Form form_;
    int depth_;
    bool at_start_ = true;
    std::string text_;
};

/// Starts a paragraph if `block[at]` is to have one, and gives the comment that names its source, or nothing.
/// `parent` is the statement that holds the block, or null.
std::string open_paragraph(Writer& out, const ir::Block& block, std::size_t at, const ir::Stmt* parent);
/// `heat.f90:18`, or nothing.
std::string place_of(const ir::Position& position);
std::string base_name(const std::string& path);

std::string join(const std::vector<std::string>& words, const std::string& separator = ", ");
std::string replace_all(const std::string& text, const std::string& from, const std::string& to);
/// The fewest digits that read back as the finite `value` of `type`: `2`, `0.5`, `1e-14`.
std::string shortest_digits(double value, ir::Type type);

} // namespace ebbtide::emit
