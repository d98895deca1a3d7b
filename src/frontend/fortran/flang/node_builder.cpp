#include "frontend/fortran/flang/node_builder.h"

#include <iterator>

namespace ebbtide::frontend::fortran {

void NodeBuilder::open() { starts_.push_back(closed_.size()); }

Node& NodeBuilder::close(std::string_view kind, bool merge) {
    const auto first = closed_.begin() + static_cast<std::ptrdiff_t>(starts_.back());
    starts_.pop_back();
    if (!merge || closed_.end() - first != 1) {
        Node parent;
        parent.children.assign(std::make_move_iterator(first), std::make_move_iterator(closed_.end()));
        closed_.erase(first, closed_.end());
        closed_.push_back(std::move(parent));
    }
    Node& node = closed_.back();
    node.kinds.push_back(kind);
    if (!node.position.file && !node.children.empty()) node.position = node.children[0].position;
    return node;
}

Node NodeBuilder::result() { return std::move(closed_.front()); }

} // namespace ebbtide::frontend::fortran
