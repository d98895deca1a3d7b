// Settles clashes between names. Two variables share one where their scopes do not meet.
// A member has no name of its own: all that is asked about one is answered for its root.
#pragma once

#include "emit/snippets.h"

namespace ebbtide::emit {

class Names {
public:
    /// New names avoid `reserved`, which must outlive this; the user's own variables may keep one of them.
    Names(ir::Language language, const std::set<std::string>& reserved);

    /// The same names for a scope within these, which must outlive it. The taken ones are not copied.
    Names inner() const;

    /// No variable may have this name.
    void forbid(const std::string& name);
    void forbid_cxx_keywords();
    /// Keeps the names of the user's variables from generated ones.
    void expect(const ir::VarSet& variables);
    /// A name for `var` until the present scope ends. Fortran declares a name once for a whole routine, so
    /// there it is used again only for the same `declaration`.
    std::string declare(const ir::Var& var, const std::string& declaration = "");
    /// For a variable that is declared elsewhere, under a name that must not change.
    void adopt(const ir::Var& var);
    bool is_available(const std::string& name) const { return is_free(name, true); }
    /// A name like `wish` that nothing has had or will have: a label, a routine.
    std::string unique(const std::string& wish);

    std::size_t open_scope() const { return undo_.size(); }
    void close_scope(std::size_t scope);

    const std::string& of(const ir::Var& var);
    /// Whether `of` has been asked for it.
    bool is_used(const ir::Var& var) const;

private:
    struct Undo {
        ir::Var var;
        std::string stem;
        int next_suffix = 0;
    };
    std::string legal(const std::string& wish) const;
    bool is_taken(const std::string& name) const;
    bool is_free(const std::string& name, bool is_users) const;

    ir::Language language_;
    const std::set<std::string>& reserved_;
    const Names* outer_ = nullptr;
    std::set<std::string> taken_;
    std::set<std::string> users_;
    std::map<std::string, std::string> declarations_;
    std::map<std::string, int> next_suffix_; ///< Keeps many clashes on one name linear.
    ir::VarMap<std::string> visible_;
    ir::VarSet used_;
    std::vector<Undo> undo_;
};

std::string lower_case(std::string text);
/// Asks `replace` about each identifier outside strings, but for the names of components.
std::string with_words_replaced(const std::string& text, ir::Language language,
                                const std::function<std::string(const std::string&)>& replace);
/// Whether `text` has `word` as a whole identifier.
bool mentions(const std::string& text, const std::string& word);

} // namespace ebbtide::emit
