// A source file's comments, which the front ends drop.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Lines from 1, both included.
struct Lines {
    int first = 0;
    int last = 0;
    bool holds(int line) const { return line >= first && line <= last; }
};

class Listing {
public:
    /// A system header is taken to be empty.
    Listing(const std::string& path, ir::Language language);

    int size() const { return static_cast<int>(lines_.size()); }
    /// What follows `$AD` in a comment that has the line to itself, or nothing.
    std::string directive_at(int line) const;
    /// The lines of the next statement, or of the opening of the next construct or routine.
    Lines statement_after(int line) const;
    /// Whether the preprocessor may leave the line out.
    bool is_conditional(int line) const;

private:
    const std::string& at(int line) const { return lines_[static_cast<std::size_t>(line - 1)]; }
    std::string code_at(int line) const;

    bool is_c_;
    std::vector<std::string> lines_; ///< Without blanks, in lower case.
    std::map<int, std::string> directives_;
};

} // namespace ebbtide::transform
