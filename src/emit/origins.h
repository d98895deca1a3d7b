// Which source line each printed line comes from. Only code whose ledger `is_explained` is marked, and such
// text has to pass through `split_marked_lines` before it can be read or compiled.
#pragma once

#include "ir/account.h"

#include <string_view>

namespace ebbtide::emit {

class Writer;

/// What is written while one of these lives comes from its statement, or is the heading of its routine.
class OriginMark {
public:
    OriginMark(Writer& out, const ir::Stmt& stmt);
    OriginMark(Writer& out, const ir::Routine& routine);
    ~OriginMark();
    OriginMark(const OriginMark&) = delete;
    OriginMark& operator=(const OriginMark&) = delete;

private:
    void open(const ir::Ledger& ledger, const ir::Position& position, ir::Sweep sweep);

    Writer& out_;
    bool is_open_ = false;
};

std::string_view without_final_marks(std::string_view text);

struct MarkedLine {
    std::string text;
    int file = -1; ///< As in Ledger::files, or -1 if the line has no origin.
    int line = 0;
    ir::Sweep sweep = ir::Sweep::Boundary;
};
std::vector<MarkedLine> split_marked_lines(std::string_view text);

} // namespace ebbtide::emit
