#include "ir/cuda.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <sstream>

namespace ebbtide::ir {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t nowhere = std::string::npos;
constexpr const char* blanks = " \t\r\n\\";

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// A text, and a twin of it in which comments and the insides of literals are blank.
class Source {
public:
    explicit Source(std::string given) : text(std::move(given)), code(text) {
        for (std::size_t at = 0; at < code.size(); ++at) {
            if (code.compare(at, 2, "//") == 0) {
                blank(at, code.find_first_of("\r\n", at));
            } else if (code.compare(at, 2, "/*") == 0) {
                blank(at, std::min(code.find("*/", at + 2), code.size() - 2) + 2);
            } else if (code[at] == '"' || (code[at] == '\'' && (at == 0 || !is_letter(code[at - 1])))) {
                std::size_t end = at + 1;
                while (end < code.size() && code[end] != code[at] && code[end] != '\n')
                    end += code[end] == '\\' ? 2 : 1;
                blank(at + 1, end);
                at = end;
            }
        }
    }

    std::size_t find_word(std::string_view word, std::size_t from) const {
        for (std::size_t at = from; (at = code.find(word, at)) != nowhere; ++at)
            if ((at == 0 || !is_letter(code[at - 1])) && !is_letter(code[at + word.size()])) return at;
        return nowhere;
    }

    std::size_t skip_blanks(std::size_t at) const {
        return std::min(code.find_first_not_of(blanks, at), code.size());
    }

    /// The bracket that closes the one at `at`, or that opens it if `step` is -1.
    std::size_t partner(std::size_t at, char other, int step) const {
        const char own = code[at];
        for (int depth = 0; at < code.size(); at += step) {
            depth += (code[at] == own) - (code[at] == other);
            if (depth == 0) return at;
        }
        return nowhere;
    }

    void replace(std::size_t at, std::size_t length, const std::string& with) {
        text.replace(at, length, with);
        code.replace(at, length, with);
    }

    /// Blanks it in both, but for line ends and the backslashes before them.
    void erase(std::size_t from, std::size_t to) {
        for (std::size_t at = from; at < to; ++at)
            if (text[at] != '\n' && text.compare(at, 2, "\\\n") != 0 && text.compare(at, 3, "\\\r\n") != 0)
                text[at] = code[at] = ' ';
    }

    std::string text, code;

private:
    void blank(std::size_t from, std::size_t to) {
        for (std::size_t at = from; at < std::min(to, code.size()); ++at)
            if (code[at] != '\n') code[at] = ' ';
    }
};

/// Of `ns::f<T>` or `(*f)`, which ends before `end`.
std::size_t start_of_callee(const Source& source, std::size_t end) {
    const std::string& code = source.code;
    std::size_t at = code.find_last_not_of(blanks, end - 1);
    if (at != nowhere && code[at] == ')') return source.partner(at, '(', -1);
    while (at != nowhere) {
        if (code[at] == '>') {
            at = source.partner(at, '<', -1);
            if (at != nowhere) at = code.find_last_not_of(blanks, at - 1);
        }
        if (at == nowhere) break;
        while (at > 0 && (is_letter(code[at - 1]) || code[at - 1] == '#')) --at;
        if (at < 3 || code.compare(at - 2, 2, "::") != 0) return at;
        if (!is_letter(code[at - 3]) && code[at - 3] != '>') return at - 2;
        at -= 3;
    }
    return nowhere;
}

/// The `>>>` that ends a configuration may follow the `>` of a template.
std::size_t end_of_configuration(const Source& source, std::size_t at) {
    for (; (at = source.code.find(">>>", at)) != nowhere; ++at)
        if (source.code[source.skip_blanks(at + 3)] == '(') return at;
    return nowhere;
}

void rewrite_launches(Source& source, CudaUse use) {
    for (std::size_t at = 1; (at = source.code.find("<<<", at)) != nowhere; ++at) {
        const std::size_t start = start_of_callee(source, at), end = end_of_configuration(source, at);
        const std::size_t close =
            end == nowhere ? nowhere : source.partner(source.skip_blanks(end + 3), ')', 1);
        if (start == nowhere || close == nowhere || source.code.compare(start, 8, "operator") == 0) continue;
        std::string callee = source.code.substr(start, at - start);
        std::ranges::replace_if(callee, [](char c) { return c == '\n' || c == '\r' || c == '\\'; }, ' ');
        if (use == CudaUse::Read) {
            source.replace(close, 1, "), __ebbtide_end_launch())");
            source.replace(end, 3, "), " + callee);
            source.replace(at, 3, "(EBBTIDE_BEGIN_LAUNCH(");
            source.erase(start, at);
            continue;
        }
        // NULL is an integer by the time that it has been forwarded.
        for (std::size_t null = 0;
             (null = source.find_word("NULL", end)) < source.partner(source.skip_blanks(end + 3), ')', 1);)
            source.replace(null, 4, "nullptr");
        source.replace(end, 3, ")");
        source.replace(at, 3, "(ebbtide_arguments...); }, ");
        source.replace(start, 0, "ebbtide_cuda::launch([&](auto&... ebbtide_arguments) { ");
    }
}

/// `extern __shared__ double a[];`
void rewrite_dynamic_memory(Source& source, CudaUse use) {
    for (std::size_t at = 0; (at = source.find_word("extern", at)) != nowhere; ++at) {
        const std::size_t end = source.code.find_first_of(";{", at),
                          shared = source.find_word("__shared__", at);
        const std::size_t open = source.code.find('[', at), close = source.code.find(']', at);
        if (end == nowhere || shared > end || open > close || close > end) continue;
        std::size_t name = source.code.find_last_not_of(blanks, open - 1);
        while (is_letter(source.code[name - 1])) --name;
        if (use == CudaUse::Read) {
            source.replace(open + 1, 0, "1");
            source.replace(shared, 10, "EBBTIDE_DYNAMIC");
        } else {
            source.replace(end, 0, " = ebbtide_cuda::DynamicMemory{}");
            source.replace(open, close + 1 - open, ")");
            source.replace(name, 0, "(*const ");
            source.erase(shared, shared + 10);
        }
        source.erase(at, at + 6);
    }
}

/// Shared memory lives as long as its block, with or without `static`.
void drop_static_of_shared(Source& source) {
    for (std::size_t at = 0; (at = source.find_word("static", at)) != nowhere; ++at) {
        const std::size_t before = source.code.find_last_of(";{}()#", at);
        if (source.find_word("__shared__", before == nowhere ? 0 : before) <
            source.code.find_first_of(";{(#", at))
            source.erase(at, at + 6);
    }
}

void rewrite_assembly(Source& source) {
    for (const char* keyword : {"asm", "__asm__", "__asm"})
        for (std::size_t at = 0; (at = source.find_word(keyword, at)) != nowhere; ++at) {
            const std::size_t before = at == 0 ? nowhere : source.code.find_last_not_of(blanks, at - 1);
            const std::size_t open = source.code.find('(', at);
            const std::size_t close = open == nowhere ? nowhere : source.partner(open, ')', 1);
            // After a declarator it names a symbol.
            const bool is_label = before != nowhere && source.code[before] == ')' && close != nowhere &&
                                  source.text.find_first_of(":;", open) > close;
            if (close == nowhere || is_label) continue;
            source.erase(at, close + 1);
            source.replace(at, 3, "__ebbtide_inline_ptx()");
        }
}

struct Include {
    std::size_t start, end; ///< Of the directive.
    std::string name;
};

std::vector<Include> includes_in(const Source& source) {
    std::vector<Include> found;
    for (std::size_t at = 0; (at = source.code.find('#', at)) != nowhere; ++at) {
        const std::size_t word = source.code.find_first_not_of(" \t", at + 1);
        if (word == nowhere || source.code.compare(word, 7, "include") != 0) continue;
        const std::size_t open = source.code.find_first_of("\"<\n", word);
        const std::size_t close = open == nowhere ? nowhere : source.code.find_first_of("\">\n", open + 1);
        if (close != nowhere && source.code[open] != '\n' && source.code[close] != '\n')
            found.push_back({at, close + 1, source.text.substr(open + 1, close - open - 1)});
    }
    return found;
}

void drop_toolkit_headers(Source& source) {
    static const std::set<std::string> headers{"cuda.h",
                                               "cuda_runtime.h",
                                               "cuda_runtime_api.h",
                                               "device_launch_parameters.h",
                                               "device_functions.h",
                                               "driver_types.h",
                                               "vector_types.h",
                                               "math_constants.h",
                                               "cooperative_groups.h",
                                               "cuda_profiler_api.h"};
    for (const Include& include : includes_in(source))
        if (headers.contains(include.name)) source.erase(include.start, include.end);
}

class HeaderSearch {
public:
    explicit HeaderSearch(const std::vector<std::string>& flags) {
        for (std::size_t k = 0; k < flags.size(); ++k)
            for (const std::string option : {"-I", "-iquote", "-isystem"})
                if (flags[k].starts_with(option))
                    folders_.emplace_back(flags[k] == option && k + 1 < flags.size()
                                              ? flags[k + 1]
                                              : flags[k].substr(option.size()));
    }

    /// Returns whether the file, or one that it includes, needs rewriting.
    bool visit(const fs::path& path, const std::string& included_as) {
        std::error_code ignored;
        const auto [known, is_new] = needs_rewriting_.emplace(fs::weakly_canonical(path, ignored), false);
        if (!is_new) return known->second;
        std::ostringstream read;
        read << std::ifstream(path, std::ios::binary).rdbuf();
        const std::string text = read.str();
        bool needs = as_plain_cxx(text, CudaUse::Run) != text;
        for (const Include& include : includes_in(Source(text)))
            if (const auto header = find(include.name, path.parent_path()))
                needs |= visit(*header, include.name);
        if (needs && !included_as.empty()) found.push_back({path, included_as, text});
        return known->second = needs;
    }

    std::vector<CudaHeader> found;

private:
    std::optional<fs::path> find(const std::string& name, const fs::path& beside) const {
        std::error_code ignored;
        if (name.starts_with("ebbtide_")) return std::nullopt;
        if (fs::is_regular_file(beside / name, ignored)) return beside / name;
        for (const fs::path& folder : folders_)
            if (fs::is_regular_file(folder / name, ignored)) return folder / name;
        return std::nullopt;
    }

    std::vector<fs::path> folders_;
    std::map<fs::path, bool> needs_rewriting_;
};

} // namespace

std::string as_plain_cxx(const std::string& text, CudaUse use) {
    Source source(text);
    drop_toolkit_headers(source);
    // Libraries take this macro to mean the real toolkit, so only the text around kernels sees it defined.
    if (source.find_word("__global__", 0) != nowhere)
        for (std::size_t at = 0; (at = source.find_word("__CUDACC__", at)) != nowhere;)
            source.replace(at, 10, "EBBTIDE_CUDA_H");
    rewrite_assembly(source);
    drop_static_of_shared(source);
    rewrite_dynamic_memory(source, use);
    rewrite_launches(source, use);
    return source.text;
}

std::vector<CudaHeader> headers_in_cuda(const std::string& path, const std::vector<std::string>& flags) {
    HeaderSearch search(flags);
    search.visit(path, "");
    return search.found;
}

std::string with_include_renamed(const std::string& text, const std::string& from, const std::string& to) {
    Source source(text);
    const std::vector<Include> includes = includes_in(source);
    for (auto include = includes.rbegin(); include != includes.rend(); ++include)
        if (include->name == from || fs::path(include->name).filename() == to)
            source.replace(include->start, include->end - include->start, "#include \"" + to + "\"");
    return source.text;
}

} // namespace ebbtide::ir
