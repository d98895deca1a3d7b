#include "emit/fortran/source_file.h"

#include "emit/names.h"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;

class Splitter {
public:
    explicit Splitter(bool fixed_form) : fixed_form_(fixed_form) {}

    void add(const std::string& line, int number) {
        const std::size_t start = line.find_first_not_of(" \t");
        if (start == std::string::npos || line[0] == '#') return;
        if (fixed_form_) return add_fixed(line, start, number);
        if (line[start] == '!') return;
        if (!goes_on_) open(number, true);
        scan(line, goes_on_ && line[start] == '&' ? start + 1 : 0, number);
    }

    std::vector<SourceStatement> finish() {
        for (SourceStatement& statement : found_) {
            std::string& text = statement.text;
            text.erase(0, text.find_first_not_of(" 0123456789"));
            text.erase(text.find_last_not_of(' ') + 1);
        }
        std::erase_if(found_, [](const SourceStatement& statement) { return statement.text.empty(); });
        return std::move(found_);
    }

private:
    void open(int number, bool starts_line) {
        found_.push_back({"", number, number, starts_line});
        quote_ = 0;
    }

    void add_fixed(const std::string& line, std::size_t start, int number) {
        if (std::string_view("cCdD*").find(line[0]) != std::string_view::npos) return;
        const bool has_mark = start == 5 && line[5] != '0' && line.find('\t') > 5;
        const bool has_tab_mark = line[0] == '\t' && line[1] >= '1' && line[1] <= '9';
        if (line[start] == '!' && !has_mark) return;
        if (found_.empty() || (!has_mark && !has_tab_mark)) open(number, true);
        scan(line, has_mark ? 6 : has_tab_mark ? 2 : 0, number);
    }

    void scan(const std::string& line, std::size_t from, int number) {
        found_.back().last_line = number;
        goes_on_ = false;
        for (std::size_t at = from; at < line.size(); ++at) {
            const char c = line[at];
            if (quote_ == 0 && c == '!') return;
            if (c != ' ' && c != '\t') goes_on_ = c == '&' && !fixed_form_;
            if (c == quote_ || (quote_ == 0 && (c == '"' || c == '\'')))
                quote_ = quote_ == 0 ? c : '\0';
            else if (quote_ == 0 && c == ';')
                open(number, false);
            else if (quote_ == 0 && c != '&')
                found_.back().text +=
                    c == '\t' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
        }
    }

    bool fixed_form_;
    bool goes_on_ = false;
    char quote_ = 0;
    std::vector<SourceStatement> found_;
};

} // namespace

std::string entities_in(const std::string& declaration) {
    std::string outside;
    int depth = 0;
    bool is_value = false;
    for (const char c : declaration) {
        depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
        if (depth == 0 && (c == '=' || c == ',')) is_value = c == '=';
        outside += depth > 0 || is_value ? ' ' : c;
    }
    return outside;
}

std::vector<SourceStatement> statements_of(const Job& job, const SourceFile& file) {
    Splitter splitter(file.fixed_form);
    std::istringstream lines(original_text(job, file.path));
    std::string line;
    for (int number = 1; std::getline(lines, line); ++number) splitter.add(line, number);
    return splitter.finish();
}

Position line_in(const SourceFile& file, int line) {
    return {std::make_shared<const std::string>(file.path), line, 1};
}

std::string unit_of(const Program& program, const std::string& module, const Position& position) {
    if (const SourceFile* file = file_of(program, position); file && !module.empty())
        for (const ModuleLayout& layout : file->modules)
            if (position.line <= layout.end_line) return layout.ancestor == module ? layout.name : module;
    return module;
}

const ModuleLayout* layout_of(const Program& program, const std::string& module) {
    for (const SourceFile& file : program.files)
        if (const auto found = std::ranges::find(file.modules, module, &ModuleLayout::name);
            found != file.modules.end())
            return &*found;
    return nullptr;
}

} // namespace ebbtide::emit::fortran
