#include "emit/origins.h"

#include "emit/writer.h"

#include <sstream>

namespace ebbtide::emit {
namespace {

// A mark stands at the start of a line. Between these two it has the numbers of an origin, or nothing to end
// one.
constexpr char mark_start = '\x1e';
constexpr char mark_end = '\x1f';

} // namespace

OriginMark::OriginMark(Writer& out, const ir::Stmt& stmt) : out_(out) {
    if (const auto& account = stmt.account)
        open(*account->ledger, stmt.position.file ? stmt.position : account->position, account->sweep);
}

OriginMark::OriginMark(Writer& out, const ir::Routine& routine) : out_(out) {
    for (const ir::Stmt& stmt : routine.body)
        if (stmt.account && !is_open_) open(*stmt.account->ledger, routine.position, ir::Sweep::Boundary);
}

OriginMark::~OriginMark() {
    if (is_open_) out_.verbatim({mark_start, mark_end});
}

void OriginMark::open(const ir::Ledger& ledger, const ir::Position& position, ir::Sweep sweep) {
    if (!ledger.is_explained || !position.file || !ledger.files.contains(*position.file)) return;
    is_open_ = true;
    out_.verbatim(mark_start + std::to_string(ledger.files.at(*position.file)) + ' ' +
                  std::to_string(position.line) + ' ' + std::to_string(static_cast<int>(sweep)) + mark_end);
}

std::string_view without_final_marks(std::string_view text) {
    while (text.ends_with(mark_end) && text.rfind(mark_start) != std::string_view::npos)
        text = text.substr(0, text.rfind(mark_start));
    return text;
}

std::vector<MarkedLine> split_marked_lines(std::string_view text) {
    std::vector<MarkedLine> lines;
    std::vector<MarkedLine> open{{}};
    while (!without_final_marks(text).empty()) {
        std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        while (line.starts_with(mark_start) && line.find(mark_end) != std::string_view::npos) {
            const std::size_t end = line.find(mark_end);
            std::istringstream numbers(std::string(line.substr(1, end - 1)));
            line.remove_prefix(end + 1);
            MarkedLine origin;
            int sweep = 0;
            if (numbers >> origin.file >> origin.line >> sweep) {
                origin.sweep = static_cast<ir::Sweep>(sweep & 3);
                open.push_back(origin);
            } else if (open.size() > 1) {
                open.pop_back();
            }
        }
        lines.push_back(line.empty() ? MarkedLine{} : open.back());
        lines.back().text = line;
    }
    return lines;
}

} // namespace ebbtide::emit
