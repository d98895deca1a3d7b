// Public routines, added to a module, through which generated code elsewhere reaches its private parts.
#pragma once

#include "emit/languages.h"

namespace ebbtide::emit::fortran {

class Accessors {
public:
    /// What one does with a variable or a component, and its last argument.
    enum class Verb {
        Reach, ///< Points that at it.
        Take,  ///< Moves its allocation there.
        Give   ///< Moves the allocation back, or points it there.
    };

    explicit Accessors(Job& job) : job_(job) {}

    /// The key of the accessor of a private Global; or of a private member, and then it takes the owner
    /// first.
    std::string of(const ir::Var& hidden, Verb verb);
    /// The key of a public routine that calls this private one.
    std::string wrapper_of(const std::string& key);

private:
    ir::Routine& add(const std::string& key, const std::string& wish, const std::string& module,
                     const ir::Position& position);

    Job& job_;
    std::set<std::string> names_;
};

/// A local handle that can stand for `hidden` in one element of its owner. Unless that is a handle itself,
/// it has a leading unit dimension.
ir::Var handle_like(const ir::Var& hidden, ir::Storage storage);
/// The type that declares `field`, as a `class`; null if that is unknown.
std::shared_ptr<const ir::ObjectType> declarer_of(const ir::Var& field, const ir::Program& program);

} // namespace ebbtide::emit::fortran
