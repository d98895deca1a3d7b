// The statements that allocate, point and save handles, and the arguments that need a pointer.
#pragma once

#include "emit/fortran/procedure.h"

namespace ebbtide::emit::fortran {

class HandlePrinter {
public:
    /// `declare` gives a new local its name.
    HandlePrinter(Procedure& procedure, Writer& out, std::function<std::string(const ir::Var&)> declare)
        : procedure_(procedure), text_(procedure.text), out_(out), declare_(std::move(declare)) {}

    void allocate(const ir::Stmt& stmt);
    void release(const ir::Stmt& stmt);
    void bind(const ir::Stmt& stmt);
    /// A Push or a Pop.
    void transfer(const ir::Stmt& stmt);
    /// May write statements first. `parameter` is null if it is unknown.
    std::string argument(const ir::Expr& given, const ir::Var& parameter);

private:
    void renew(const ir::Stmt& stmt);
    void allocate_pooled(const ir::Stmt& stmt, const std::vector<ir::Dimension>& bounds);
    void point(const ir::Stmt& stmt, const std::string& handle, const Place& source);
    void point_with_cast(const ir::Stmt& stmt, const std::string& handle, const Place& source);
    void point_at_element(const std::string& handle, const std::string& element,
                          const std::vector<ir::Dimension>& bounds);
    std::string lower_bounds(const std::vector<ir::Dimension>& bounds);
    std::string integer_list(const std::vector<ir::Expr>& values, bool wide);

    Procedure& procedure_;
    Expressions& text_;
    Writer& out_;
    std::function<std::string(const ir::Var&)> declare_;
};

/// Whether this Allocate or Free is about the life of a variable that is no handle.
bool is_renewal(const ir::Stmt& stmt);

} // namespace ebbtide::emit::fortran
