// What one procedure takes from modules, under names that do not clash.
#pragma once

#include "emit/names.h"
#include "emit/writer.h"

namespace ebbtide::emit::fortran {

class Imports {
public:
    /// The procedure sees all that is in `hosts`: its module, and any submodules around it.
    Imports(Names& names, std::set<std::string> hosts) : names_(names), hosts_(std::move(hosts)) {}

    bool is_host(const std::string& module) const { return hosts_.contains(module); }
    void forget_hosts() { hosts_.clear(); }
    /// Settles the local name, before variables take it. Those of the hosts must come first.
    const std::string& expect(const ir::Import& import);
    /// The local name of something that the procedure does use.
    const std::string& use(const ir::Import& import);
    /// For a variable, which Names has named.
    void use_as(const ir::Import& import, const std::string& local);
    /// `text` belongs to `snippet`; its imports get their local names.
    std::string localised(const ir::Snippet& snippet, const std::string& text);

    const std::vector<ir::Import>& used() const { return used_; }
    /// Leaves out the runtime, which is used whole.
    void write(Writer& out) const;

private:
    using Key = std::pair<std::string, std::string>;

    Names& names_;
    std::set<std::string> hosts_;
    std::map<Key, std::string> locals_;
    std::vector<ir::Import> used_; ///< With their local names.
};

} // namespace ebbtide::emit::fortran
