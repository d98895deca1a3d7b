#include "transform/blas/library.h"

#include "ir/ops.h"
#include "ir/text.h"
#include "transform/blas/table.h"

#include <algorithm>
#include <functional>

namespace ebbtide::transform::blas {
using namespace ir;
namespace {

using Kind = Parameter::Kind;
using Parameters = std::vector<Parameter>;

/// Replaces each `open`...`close`, together with the name that ends just before it if `open` is a bracket.
using Expander = std::function<std::string(const std::string& name, const std::string& inside)>;
std::string expanded(std::string text, const std::string& open, char close, const Expander& expand) {
    for (std::size_t at = text.find(open); at != std::string::npos; at = text.find(open, at + 1)) {
        std::size_t start = at;
        while (open.size() == 1 && std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0) --start;
        if (open.size() == 1 && start == at) continue;
        const std::size_t end = close == 0 ? at + open.size() - 1 : text.find(close, at + open.size());
        const std::string inside = close == 0 ? "" : text.substr(at + open.size(), end - at - open.size());
        const std::string replacement = expand(text.substr(start, at - start), inside);
        text.replace(start, end + 1 - start, replacement);
        at = start + replacement.size() - 1;
    }
    return text;
}

std::string replaced(const std::string& text, const std::string& word, const std::string& replacement) {
    return expanded(text, word, 0, [&](const std::string&, const std::string&) { return replacement; });
}

std::pair<std::string, std::string> halves(const std::string& text, char separator) {
    const std::size_t at = text.find(separator);
    return {"(" + text.substr(0, at) + ")", "(" + text.substr(at + 1) + ")"};
}

class Writer {
public:
    explicit Writer(const Variant& variant) : variant_(variant) {}

    std::string text() const {
        std::string text = with_elements(helpers, {});
        for (const Row& row : rows()) text += routines_of(row);
        text = replaced(text, "TRIANGLE",
                        "for j = 0, n - 1 { for i = select(u, 0, j + select(e, 1, 0)), select(u, j - "
                        "select(e, 1, 0), n - 1)");
        text = expanded(text, "TRI(", ')', [](const std::string&, const std::string& inside) {
            const auto [upper, off] = halves(inside, ',');
            return "INT(select(" + upper + ", select(" + off + ", 1, 0), -FAR)), INT(select(" + upper +
                   ", FAR, select(" + off + ", -1, 0)))";
        });
        text = expanded(text, "work ", ']', [&](const std::string&, const std::string& inside) {
            const std::string name = inside.substr(0, 1);
            const auto [rows, columns] = halves(inside.substr(2), ';');
            return "var " + name + ": REAL[*] pointer; ld" + name + " = max(1, " +
                   (variant_.row_major ? columns : rows) + "); allocate " + name + "[0:max(0, " + rows + "*" +
                   columns + ")] zeroed pooled";
        });
        text = replaced(replaced(text, "ALL", "-FAR, FAR"), "FAR", "1000000000");
        text = replaced(text, "LOCAL", std::string("generated private") + language());
        text = replaced(text, "REAL", std::string(name_of(variant_.real)));
        return replaced(text, "INT", std::string(name_of(variant_.integer)));
    }

private:
    const char* language() const { return variant_.language == Language::Fortran ? " fortran" : ""; }

    std::string with_elements(const std::string& body, const Parameters& parameters) const {
        return expanded(body, "{", '}', [&](const std::string& name, const std::string& inside) {
            if (inside.find(';') != std::string::npos) {
                const auto [i, j] = halves(inside, ';');
                return name + "[" + (variant_.row_major ? j : i) + " + " + (variant_.row_major ? i : j) +
                       "*ld" + name[0] + "]";
            }
            const auto& details = std::ranges::find(parameters, name.substr(0, 1), &Parameter::name)->details;
            const std::string& step = details[1];
            return name + "[(" + inside + " + select(" + step + " < 0, 1 - (" + details[0] + "), 0))*" +
                   step + "]";
        });
    }

    /// Just the elements from the first that is used to the last, since they may have to be copied.
    std::string extent(const Parameter& parameter) const {
        const std::vector<std::string>& details = parameter.details;
        if (details[0] == "*") return "*";
        if (parameter.kind == Kind::Pivots) return details[0];
        if (parameter.kind == Kind::Vector)
            return "max(0, (" + details[0] + " - 1)*abs(" + details[1] + ") + 1)";
        const std::size_t slow = variant_.row_major ? 0 : 1;
        return "max(0, (" + details[slow] + " - 1)*" + details[2] + " + " + details[1 - slow] + ")";
    }

    /// `suffix` names the derivatives that follow the reals, if there are any.
    std::string declarations(const Parameters& parameters, const std::string& suffix,
                             bool with_extents) const {
        std::string text;
        for (const Parameter& p : parameters) {
            const bool is_array = p.kind >= Kind::Vector;
            const std::string type = p.is_real() ? "REAL" : p.kind == Kind::Flag ? "bool" : "INT";
            const std::string shape = !is_array ? "" : "[" + (with_extents ? extent(p) : "*") + "]";
            text += (text.empty() ? "" : ", ") + p.name + ": " + type + shape;
            text += p.is_written ? (is_array ? " inout" : " ref") : is_array ? " in" : "";
            if (suffix.empty() || !p.is_real()) continue;
            text += ", " + p.name + suffix + ": " + type + shape;
            if (p.is_written)
                text += " inout";
            else if (suffix == "b")
                text += " ref inout optional";
            else if (is_array)
                text += " in optional";
        }
        return text;
    }

    std::string routines_of(const Row& row) const {
        const Parameters parameters = parameters_of(row);
        const std::string name = row.name;
        const bool returns = is_function(row);
        const std::string result = returns ? " -> r: REAL" : "";
        std::string original;
        for (const Parameter& p : parameters)
            original += (original.empty() ? "" : ", ") + std::string(p.name == "info" ? "&" : "") + p.name;
        original = (returns ? "r = call " : "call ") + name + "(" + original + ")";
        const auto routine = [&](const std::string& key, const std::string& list, const std::string& returned,
                                 const std::string& body) {
            return "routine " + key + "(" + list + ") LOCAL" + returned + " {\nvar " +
                   (returned.empty() ? "r, " : "") + "s: REAL\n" +
                   with_elements(replaced(body, "original", original), parameters) + "\n}\n";
        };

        std::string text = "routine " + name + "(" + declarations(parameters, "", false) +
                           ") external passive" + language() + result + "\n";
        if (row.adjoint == nullptr && row.composition == nullptr) return text;
        text += routine("with_" + name, declarations(parameters, "", true), result,
                        row.composition != nullptr ? row.composition : "original");
        if (row.adjoint == nullptr) return text;
        std::string tangent = std::string(returns ? "rd = 0\n" : "") + row.tangent;
        if (tangent.find("original") == std::string::npos) tangent += "\noriginal";
        const char* const seed = variant_.language == Language::Fortran ? ", rb: REAL ref in" : ", rb: REAL";
        text += routine(name + "_d", declarations(parameters, "d", false) + (returns ? ", rd: REAL ref" : ""),
                        result, tangent);
        return text + routine(name + "_b", declarations(parameters, "b", false) + (returns ? seed : ""), "",
                              row.adjoint);
    }

    const Variant& variant_;
};

} // namespace

Program library_for(const Variant& variant) {
    Program library = parse_program(Writer(variant).text());
    for (const Row& row : rows()) {
        if (row.adjoint == nullptr) continue;
        const std::string name = row.name;
        Rule rule{.tangent = name + "_d", .adjoint = name + "_b"};
        if (is_function(row)) rule.of.insert(-1);
        const Parameters parameters = parameters_of(row);
        for (int k = 0; k < std::ssize(parameters); ++k) {
            if (parameters[k].is_real()) rule.wrt.insert(k);
            if (parameters[k].is_real() && parameters[k].is_written) rule.of.insert(k);
        }
        library.routines.at("with_" + name).rule = std::move(rule);
    }
    return library;
}

} // namespace ebbtide::transform::blas
