#include "emit/names.h"

#include "emit/writer.h"
#include "ir/build.h"
#include "ir/members.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <sstream>

namespace ebbtide::emit {
namespace {

/// Keywords, and whatever the printers may call or include.
const std::string c_words =
    " alignas alignof asm auto bool break case char const constexpr continue default do double else enum"
    " extern false float for goto if inline int long nullptr register restrict return short signed sizeof"
    " static static_assert struct switch thread_local true typedef typeof union unsigned void volatile while"
    " size_t NULL INFINITY NAN HUGE_VAL M_E M_PI M_PI_2 M_PI_4 M_LN2 M_LN10 M_SQRT2 RAND_MAX linux unix"
    " abs labs malloc calloc free ";
const char* const cxx_words =
    "and and_eq bitand bitor catch class compl concept const_cast consteval constinit decltype delete"
    " dynamic_cast explicit export friend mutable namespace new noexcept not not_eq operator or or_eq private"
    " protected public reinterpret_cast requires static_cast std template this throw try typeid typename"
    " using virtual wchar_t xor xor_eq";
/// Each also has a version that ends in `f`.
const std::string c_maths = " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp"
                            " exp2 expm1 fabs floor fma fmax fmin fmod hypot log log10 log1p log2 pow rint"
                            " round sin sinh sqrt tan tanh trunc ";
const std::string fortran_words =
    " abs acos acosh aint allocated anint asin asinh associated atan atan2 atanh c_f_pointer c_loc ceiling"
    " cos cosh erf erfc exp floor huge hypot iand ieor int ior iso_c_binding lbound log log10 max merge min"
    " mod modulo move_alloc nint not null present rank real reshape shifta shiftl sign sin sinh sqrt "
    "storage_size "
    "tan tanh"
    " transfer ubound ";

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::set<std::string> words_in(const std::string& text) {
    std::istringstream words(text);
    return {std::istream_iterator<std::string>(words), {}};
}

bool belongs_to_language(const std::string& name, ir::Language language) {
    static const std::set<std::string> fortran = words_in(fortran_words), c = words_in(c_words),
                                       maths = words_in(c_maths);
    if (language == ir::Language::Fortran) return fortran.contains(name);
    return c.contains(name) || maths.contains(name) ||
           (name.ends_with('f') && maths.contains(name.substr(0, name.size() - 1)));
}

std::string numbered(const std::string& stem, int suffix) {
    if (suffix < 2) return stem;
    const bool ends_in_digit = std::isdigit(static_cast<unsigned char>(stem.back())) != 0;
    return stem + (ends_in_digit ? "_" : "") + std::to_string(suffix);
}

/// Where the string literal that opens at `at` ends.
std::size_t end_of_string(const std::string& text, std::size_t at, ir::Language language) {
    std::size_t end = at + 1;
    while (end < text.size() && text[end] != text[at])
        end += language == ir::Language::C && text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
}

} // namespace

std::string lower_case(std::string text) {
    for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return text;
}

bool mentions(const std::string& text, const std::string& word) {
    if (word.empty()) return false;
    for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1))
        if ((at == 0 || !is_word_character(text[at - 1])) && !is_word_character(text[at + word.size()]))
            return true;
    return false;
}

std::string with_words_replaced(const std::string& text, ir::Language language,
                                const std::function<std::string(const std::string&)>& replace) {
    std::string result;
    for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
        end = text[at] == '"' || text[at] == '\'' ? end_of_string(text, at, language) : at + 1;
        while (is_word_character(text[at]) && is_word_character(text[end])) ++end;
        const std::string token = text.substr(at, end - at);
        const bool is_component = language == ir::Language::C
                                      ? result.ends_with('.') || result.ends_with("->")
                                      : result.ends_with('%');
        result += is_word_character(text[at]) && !is_component ? replace(token) : token;
    }
    return result;
}

Names::Names(ir::Language language, const std::set<std::string>& reserved)
    : language_(language), reserved_(reserved) {}

std::string Names::legal(const std::string& wish) const {
    const bool fortran = language_ == ir::Language::Fortran;
    std::string name = replace_all(replace_all(fortran ? lower_case(wish) : wish, "->", "_"), "::", "_");
    for (char& c : name)
        if (!is_word_character(c) && (fortran || static_cast<unsigned char>(c) < 0x80)) c = '_';
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
        (fortran && name[0] == '_') || name.starts_with("ebbtide_"))
        name.insert(0, "v_");
    // Fortran allows 63 characters, of which a suffix takes some.
    return fortran ? name.substr(0, 57) : name;
}

Names Names::inner() const {
    Names names(language_, reserved_);
    names.outer_ = this;
    names.users_ = users_;
    names.declarations_ = declarations_;
    names.next_suffix_ = next_suffix_;
    names.visible_ = visible_;
    names.used_ = used_;
    return names;
}

bool Names::is_taken(const std::string& name) const {
    return taken_.contains(name) || (outer_ != nullptr && outer_->is_taken(name));
}

bool Names::is_free(const std::string& name, bool is_users) const {
    return !is_taken(name) && !belongs_to_language(name, language_) &&
           (is_users || (!reserved_.contains(name) && !users_.contains(name)));
}

void Names::forbid(const std::string& name) { taken_.insert(name); }

void Names::forbid_cxx_keywords() { taken_.merge(words_in(cxx_words)); }

void Names::expect(const ir::VarSet& variables) {
    for (const ir::Var& var : variables)
        if (!var->generated && !var->owner) users_.insert(legal(var->name));
}

std::string Names::declare(const ir::Var& var, const std::string& declaration) {
    if (var->owner) return declare(var->owner, declaration);
    if (const auto outer = visible_.find(var); outer != visible_.end()) return outer->second;
    const std::string stem = legal(var->name);
    const auto is_usable = [&](const std::string& name, bool as_users) {
        const auto earlier = declarations_.find(name);
        return is_free(name, as_users) && (earlier == declarations_.end() || earlier->second == declaration);
    };
    int& suffix = next_suffix_[stem];
    undo_.push_back({var, stem, suffix});
    // A generated loop index may borrow the name of a user's: whichever comes second is renamed.
    const bool borrows = var->shape.empty() && stem.size() == 1 && !reserved_.contains(stem) &&
                         var->scope == ir::Scope::Local && var->type == ir::Type::I32;
    std::string name = stem;
    const bool is_users = !var->generated && lower_case(stem) == lower_case(var->name);
    if (!is_usable(stem, is_users || borrows)) {
        suffix = std::max(suffix, 2);
        while (!is_usable(name = numbered(stem, suffix), false)) ++suffix;
    }
    taken_.insert(name);
    declarations_[name] = declaration;
    return visible_[var] = name;
}

void Names::adopt(const ir::Var& var) {
    const ir::Var& root = ir::root_of(var);
    taken_.insert(visible_[root] = root->name);
}

bool Names::is_used(const ir::Var& var) const { return used_.contains(ir::root_of(var)); }

std::string Names::unique(const std::string& wish) {
    const std::string stem = legal(wish);
    int& suffix = next_suffix_[" " + stem];
    std::string name;
    while (!is_free(name = numbered(stem, suffix), false) || declarations_.contains(name)) ++suffix;
    taken_.insert(name);
    return name;
}

void Names::close_scope(std::size_t scope) {
    for (; undo_.size() > scope; undo_.pop_back()) {
        const Undo& last = undo_.back();
        taken_.erase(visible_.at(last.var));
        visible_.erase(last.var);
        next_suffix_[last.stem] = last.next_suffix;
    }
}

const std::string& Names::of(const ir::Var& var) {
    if (var->owner) return of(var->owner);
    const auto found = visible_.find(var);
    if (found == visible_.end())
        throw ir::Refusal(var->position, "internal error: '" + var->name + "' is used outside its routine",
                          "please report this, with the input");
    used_.insert(var);
    return found->second;
}

} // namespace ebbtide::emit
