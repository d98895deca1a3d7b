#include "driver/heads/region_lines.h"

#include "driver/files.h"
#include "driver/words.h"

#include <algorithm>
#include <cctype>
#include <limits>

namespace ebbtide::driver {
using Words = std::vector<std::string>;
namespace {

/// A Fortran statement in lower case and without blanks or strings, a C token, or a directive.
struct Piece {
    enum class Kind { Code, Parallel, Preprocessor };
    Kind kind = Kind::Code;
    int first = 0;
    int last = 0;
    std::string text;
    std::string label;
};
using Pieces = std::vector<Piece>;

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_name_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter == '_'; }

Words lines_of(const std::string& text) {
    Words lines(1);
    for (const char letter : text) {
        if (letter == '\n') lines.emplace_back();
        if (letter != '\n' && letter != '\r') lines.back() += letter;
    }
    return lines;
}

std::string packed(const std::string& text) { return lower_case(joined(split(text, " \t"), "")); }

class FortranScanner {
public:
    explicit FortranScanner(bool fixed_form) : fixed_form_(fixed_form) {}

    Pieces scan(const Words& lines) {
        for (const std::string& line : lines) {
            ++number_;
            const std::string start = lower_case(trimmed(line));
            const bool is_comment =
                start.empty() || start[0] == '!' ||
                (fixed_form_ && std::string_view("cC*dD").find(line[0]) != std::string::npos);
            const bool is_continued = fixed_form_ && line.size() > 5 && line.starts_with("     ") &&
                                      line[5] != ' ' && line[5] != '0';
            if (is_continued)
                add_code(line.substr(6), true);
            else if (is_comment && start.size() > 5 &&
                     (start.substr(1, 4) == "$omp" || start.substr(1, 4) == "$acc"))
                add_directive(packed(start.substr(5)));
            else if (start.starts_with('#'))
                pieces_.push_back({Piece::Kind::Preprocessor, number_, number_, packed(start.substr(1))});
            else if (!is_comment)
                add_code(line, !fixed_form_ && goes_on_);
        }
        for (Piece& piece : pieces_) {
            const std::size_t digits =
                piece.kind == Piece::Kind::Code ? piece.text.find_first_not_of("0123456789") : 0;
            piece.label = piece.text.substr(0, digits);
            piece.text.erase(0, digits);
        }
        return pieces_;
    }

private:
    void add_directive(const std::string& text) {
        const bool goes_on =
            !pieces_.empty() && pieces_.back().kind == Piece::Kind::Parallel &&
            (pieces_.back().text.ends_with('&') || text.starts_with('&') || text.starts_with('+'));
        if (!goes_on) pieces_.push_back({Piece::Kind::Parallel, number_});
        pieces_.back().last = number_;
        pieces_.back().text += text;
    }

    void add_code(const std::string& line, bool is_continuation) {
        if (!is_continuation || pieces_.empty()) begin_statement();
        goes_on_ = false;
        for (const char letter : line) {
            if (letter == '!' && quote_ == 0) break;
            if (letter == ' ' || letter == '\t') continue;
            goes_on_ = letter == '&';
            if (quote_ == 0 && letter == ';')
                begin_statement();
            else if (letter == quote_ || (quote_ == 0 && (letter == '"' || letter == '\'')))
                quote_ = quote_ == 0 ? letter : '\0';
            else if (quote_ == 0 && !goes_on_)
                pieces_[statement_].text +=
                    static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
        }
        pieces_[statement_].last = number_;
    }

    void begin_statement() {
        statement_ = pieces_.size();
        pieces_.push_back({Piece::Kind::Code, number_, number_});
        quote_ = 0;
    }

    bool fixed_form_;
    Pieces pieces_;
    std::size_t statement_ = 0;
    int number_ = 0;
    char quote_ = 0;
    bool goes_on_ = false;
};

/// Where the comment, string, directive, word or sign that begins at `at` ends.
std::size_t end_of_c_token(const std::string& text, std::size_t at) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.starts_with("/*")) return std::min(text.find("*/", at + 2), text.size() - 2) + 2;
    const bool is_string = rest[0] == '"' || rest[0] == '\'';
    std::size_t end = at + 1;
    if (is_string || rest.starts_with("//") || rest[0] == '#') {
        while (end < text.size() && text[end] != '\n' && !(is_string && text[end] == rest[0]))
            end += text[end] == '\\' ? 2 : 1;
        return std::min(end + (is_string ? 1 : 0), text.size());
    }
    while (is_name_letter(rest[0]) && end < text.size() &&
           (is_name_letter(text[end]) || (is_digit(rest[0]) && text[end] == '\'')))
        ++end;
    return end;
}

Pieces scan_c(const Words& lines) {
    const std::string text = joined(lines, "\n");
    Pieces pieces;
    int line = 1;
    for (std::size_t at = 0; at < text.size();) {
        const std::string token = text.substr(at, end_of_c_token(text, at) - at);
        const int first = line;
        line += static_cast<int>(std::ranges::count(token, '\n'));
        at += token.size();
        if (token.starts_with("//") || token.starts_with("/*")) {
            // Text that is put inside it would be lost.
            if (line > first) pieces.push_back({Piece::Kind::Preprocessor, first, line, "comment"});
        } else if (token[0] == '#') {
            const std::string words = packed(token.substr(1));
            const bool is_parallel = words.starts_with("pragmaomp") || words.starts_with("pragmaacc");
            pieces.push_back({is_parallel ? Piece::Kind::Parallel : Piece::Kind::Preprocessor, first, line,
                              words.substr(is_parallel ? 9 : 0)});
        } else if (!trimmed(token).empty()) {
            pieces.push_back({Piece::Kind::Code, first, line, token});
        }
    }
    return pieces;
}

/// What a Fortran statement does to the nesting.
enum class Role { Plain, Opens, Divides, Closes };

/// What follows the first parenthesis and its partner.
std::string after_parentheses(const std::string& text) {
    int depth = 0;
    for (std::size_t k = 0; k < text.size(); ++k) {
        if (text[k] == '(') ++depth;
        if (text[k] == ')' && --depth == 0) return text.substr(k + 1);
    }
    return text;
}

bool is_assignment(const std::string& text) {
    std::string outer;
    int depth = 0;
    for (const char letter : text) {
        depth += (letter == '(' || letter == '[' ? 1 : 0) - (letter == ')' || letter == ']' ? 1 : 0);
        if (depth == 0) outer += letter;
    }
    return outer.find('=') != std::string::npos && outer.find(',') == std::string::npos;
}

std::string without_construct_name(const std::string& text) {
    const auto end = static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_letter) - text.begin());
    return text.substr(end, 1) == ":" && text.substr(end, 2) != "::" ? text.substr(end + 1) : text;
}

Role role_of(const std::string& statement) {
    const std::string text = without_construct_name(statement);
    const auto begins = [&](std::initializer_list<const char*> words) {
        return std::ranges::any_of(words, [&](const char* word) { return text.starts_with(word); });
    };
    if (is_assignment(text)) return Role::Plain;
    if (begins({"if("})) return after_parentheses(text) == "then" ? Role::Opens : Role::Plain;
    if (begins({"where(", "forall("})) return after_parentheses(text).empty() ? Role::Opens : Role::Plain;
    if (begins({"doubleprecision", "doublecomplex", "endfile", "endtype", "endinterface", "endenum"}))
        return Role::Plain;
    if (begins({"do", "select", "associate(", "critical"}) || text == "block") return Role::Opens;
    if (begins({"else", "case", "typeis(", "classis(", "classdefault", "rank(", "rankdefault"}))
        return Role::Divides;
    return begins({"end", "contains"}) ? Role::Closes : Role::Plain;
}

/// The 10 of `do 10 i = 1, n`, or nothing.
std::string terminal_label(const std::string& statement) {
    const std::string text = without_construct_name(statement);
    if (!text.starts_with("do") || is_assignment(text)) return "";
    return text.substr(2, text.find_first_not_of("0123456789", 2) - 2);
}

class Judge {
public:
    Judge(const ir::SourceFile& file, const ir::Routine& host, Lines lines) : file_(file), lines_(lines) {
        const Words text = lines_of(read_file(file.path));
        const int host_end = host.end.line > 0 ? host.end.line : std::numeric_limits<int>::max();
        for (const Piece& piece : is_c() ? scan_c(text) : FortranScanner(file.fixed_form).scan(text)) {
            if (piece.last < host.position.line || piece.first > host_end) continue;
            const bool starts_inside = piece.first >= lines.first && piece.first <= lines.last;
            const bool ends_inside = piece.last >= lines.first && piece.last <= lines.last;
            if (starts_inside != ends_inside || (piece.first < lines.first && piece.last > lines.last))
                refuse(piece, "cut the statement or comment that begins here",
                       "it takes lines " + std::to_string(piece.first) + " to " + std::to_string(piece.last));
            (starts_inside ? inside_ : piece.first < lines.first ? before_ : after_).push_back(piece);
        }
        if (inside_.empty())
            refuse({.first = lines.first}, "hold no statement", "name the lines that compute");
    }

    Lines judge() {
        keep_first_branches();
        require_whole_directives();
        for (Pieces* pieces : {&before_, &inside_, &after_})
            std::erase_if(*pieces, [](const Piece& piece) { return piece.kind != Piece::Kind::Code; });
        if (inside_.empty())
            refuse({.first = lines_.first}, "hold no statement", "name the lines that compute");
        if (is_c()) {
            require_whole_c();
            require_no_c_entry();
        } else {
            require_whole_fortran();
            require_no_fortran_entry();
        }
        return lines_;
    }

private:
    bool is_c() const { return file_.language == ir::Language::C; }

    [[noreturn]] void refuse(const Piece& piece, const std::string& fault, const std::string& remedy) const {
        throw ir::Refusal(position_of(file_.path, piece.first), "the lines of the head " + fault, remedy);
    }

    [[noreturn]] void refuse_cut(const Piece& piece) const {
        refuse(piece, "cut a construct here", "take in the whole of it, or stay within one of its blocks");
    }

    /// The branches of an `#if` may each open the same construct.
    void keep_first_branches() {
        lines_ = {inside_.front().first, inside_.back().last};
        for (const Piece* edge : {&inside_.front(), &inside_.back()})
            if (edge->kind == Piece::Kind::Preprocessor ? edge->text.starts_with("include")
                                                        : edge->text == "include")
                refuse(*edge, "begin or end with an included file", "take in a statement beyond it");
        Pieces open;
        Pieces kept;
        for (const Piece& piece : inside_) {
            const bool is_directive = piece.kind == Piece::Kind::Preprocessor;
            const bool ends = is_directive && piece.text.starts_with("endif");
            const bool divides = is_directive && piece.text.starts_with("el");
            if ((ends || divides) && open.empty()) refuse_cut(piece);
            if (ends) open.pop_back();
            if (divides) open.back().label = "later";
            if (is_directive && piece.text.starts_with("if")) open.push_back(piece);
            if (!is_directive && std::ranges::count(open, "later", &Piece::label) == 0) kept.push_back(piece);
        }
        if (!open.empty()) refuse_cut(open.back());
        inside_ = std::move(kept);
    }

    void require_whole_directives() const {
        const auto is_end = [](const Piece& piece) { return piece.text.starts_with("end"); };
        if (!before_.empty() && before_.back().kind == Piece::Kind::Parallel && !is_end(before_.back()))
            refuse(before_.back(), "leave out the directive that governs them", "begin them at this line");
        if (!after_.empty() && after_.front().kind == Piece::Kind::Parallel && is_end(after_.front()))
            refuse(after_.front(), "leave out the end of a directive", "end them at this line");
        Pieces teams;
        for (const Piece& piece : before_) {
            if (is_c() || piece.kind != Piece::Kind::Parallel) continue;
            const std::string text = piece.text.substr(is_end(piece) ? 3 : 0);
            if (!text.starts_with("parallel") || text.starts_with("paralleldo") ||
                text.starts_with("parallelloop"))
                continue;
            if (!is_end(piece)) teams.push_back(piece);
            if (is_end(piece) && !teams.empty()) teams.pop_back();
        }
        if (!teams.empty())
            refuse(teams.back(), "lie within this parallel region", "take in the whole of it");
    }

    void require_whole_fortran() const {
        Pieces open;
        for (const Piece& piece : inside_) {
            const Role role = role_of(piece.text);
            const std::size_t depth = open.size();
            while (!open.empty() && !piece.label.empty() && terminal_label(open.back().text) == piece.label)
                open.pop_back();
            if (open.size() < depth) continue;
            if (role != Role::Plain && role != Role::Opens && open.empty()) refuse_cut(piece);
            if (role == Role::Closes) open.pop_back();
            if (role == Role::Opens) open.push_back(piece);
        }
        if (!open.empty()) refuse_cut(open.back());
        for (const Piece& piece : before_)
            if (const std::string label = terminal_label(piece.text);
                !label.empty() && std::ranges::count(inside_, label, &Piece::label) > 0)
                refuse_cut(piece);
    }

    [[noreturn]] void refuse_entry(const Piece& jump) const {
        refuse(jump, "are entered by this jump", "take in the jump, or leave out its label");
    }

    void require_no_fortran_entry() const {
        for (const Pieces* outside : {&before_, &after_})
            for (const Piece& piece : *outside)
                for (const char* keyword : {"goto", ",err=", ",end=", ",eor="}) {
                    const std::size_t at = piece.text.find(keyword);
                    if (at == std::string::npos) continue;
                    for (const std::string& label :
                         split(piece.text.substr(at + std::string_view(keyword).size()), "(,)"))
                        if (std::ranges::count(inside_, label, &Piece::label) > 0) refuse_entry(piece);
                }
    }

    static int nesting(const Piece& piece) {
        const auto is_in = [&](std::string_view signs) {
            return signs.find(piece.text) != std::string::npos ? 1 : 0;
        };
        return piece.text.size() == 1 ? is_in("{([") - is_in("})]") : 0;
    }

    void require_whole_c() const {
        Pieces open;
        for (const Piece& piece : inside_) {
            const bool needs_outer = nesting(piece) < 0 || piece.text == "case" || piece.text == "default";
            if (needs_outer && open.empty()) refuse_cut(piece);
            if (nesting(piece) < 0) open.pop_back();
            if (nesting(piece) > 0) open.push_back(piece);
        }
        if (!open.empty()) refuse_cut(open.front());
        int parentheses = 0;
        for (const Piece& piece : before_) parentheses += piece.text == "(" ? 1 : piece.text == ")" ? -1 : 0;
        const std::string previous = before_.empty() ? "" : before_.back().text;
        const std::set<std::string> before_statement{";", "{", "}", ")", ":", "else", "do"};
        if (parentheses > 0 || !before_statement.contains(previous) || inside_.front().text == "else")
            refuse_cut(inside_.front());
        const bool leaves_else = !after_.empty() && after_.front().text == "else" &&
                                 (previous != ")" || inside_.front().text == "if");
        if ((inside_.back().text != ";" && inside_.back().text != "}") || leaves_else)
            refuse_cut(inside_.back());
    }

    void require_no_c_entry() const {
        std::set<std::string> labels;
        for (std::size_t k = 0; k + 1 < inside_.size(); ++k)
            if (inside_[k + 1].text == ":") labels.insert(inside_[k].text);
        for (const Pieces* outside : {&before_, &after_})
            for (std::size_t k = 0; k + 1 < outside->size(); ++k)
                if ((*outside)[k].text == "goto" && labels.contains((*outside)[k + 1].text))
                    refuse_entry((*outside)[k]);
    }

    const ir::SourceFile& file_;
    Lines lines_;
    Pieces before_, inside_, after_; ///< Of the host.
};

} // namespace

Lines require_whole_statements(const ir::SourceFile& file, const ir::Routine& host, Lines lines) {
    return Judge(file, host, lines).judge();
}

} // namespace ebbtide::driver
