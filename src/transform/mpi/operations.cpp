#include "transform/mpi/operations.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::transform::mpi {
using namespace ir;
using enum Communication::Role;
namespace {

constexpr bool no_rule = false;

constexpr Operation operations[] = {
    {"send", Message, "Sctpgm"},
    {"ssend", Message, "Sctpgm"},
    {"bsend", Message, "Sctpgm"},
    {"rsend", Message, "Sctpgm"},
    {"recv", Message, "Rctpgms"},
    {"sendrecv", Message, "SctpgRctpgms"},
    {"sendrecv_replace", Message, "Bctpgpgms"},
    {"isend", Message, "Sctpgmq"},
    {"issend", Message, "Sctpgmq"},
    {"ibsend", Message, "Sctpgmq"},
    {"irsend", Message, "Sctpgmq"},
    {"irecv", Message, "Rctpgmq"},
    {"send_init", Message, "Sctpgmq"},
    {"ssend_init", Message, "Sctpgmq"},
    {"bsend_init", Message, "Sctpgmq"},
    {"rsend_init", Message, "Sctpgmq"},
    {"recv_init", Message, "Rctpgmq"},

    {"start", Progress, "q"},
    {"startall", Progress, "iq"},
    {"wait", Progress, "qs"},
    {"waitall", Progress, "iqs"},
    {"waitany", Progress, "iqxs"},
    {"waitsome", Progress, "iqxxs"},
    {"test", Progress, "qxs"},
    {"testall", Progress, "iqxs"},
    {"testany", Progress, "iqxxs"},
    {"testsome", Progress, "iqxxs"},
    {"request_free", Progress, "q"},
    {"cancel", Progress, "q", no_rule},
    {"request_get_status", Progress, "ixs", no_rule},
    {"probe", Probe, "pgms"},
    {"iprobe", Probe, "pgmxs"},

    {"bcast", Collective, "Bctrm"},
    {"reduce", Collective, "SRctorm"},
    {"allreduce", Collective, "SRctom"},
    {"scan", Collective, "SRctom"},
    {"exscan", Collective, "SRctom"},
    {"gather", Collective, "SctRntrm"},
    {"gatherv", Collective, "SctRvdtrm"},
    {"scatter", Collective, "SntRctrm"},
    {"scatterv", Collective, "SvdtRctrm"},
    {"allgather", Collective, "SctRntm"},
    {"allgatherv", Collective, "SctRvdtm"},
    {"alltoall", Collective, "SntRntm"},
    {"alltoallv", Collective, "SvdtRvdtm"},
    {"reduce_scatter", Collective, "SRitom"},
    {"reduce_scatter_block", Collective, "SRitom"},
    {"ibarrier", Collective, "mq", no_rule},
    {"ibcast", Collective, "Bctrmq", no_rule},
    {"ireduce", Collective, "SRctormq", no_rule},
    {"iallreduce", Collective, "SRctomq", no_rule},
    {"igather", Collective, "SctRntrmq", no_rule},
    {"iscatter", Collective, "SntRctrmq", no_rule},
    {"iallgather", Collective, "SctRntmq", no_rule},
    {"iallgatherv", Collective, "SctRvdtmq", no_rule},
    {"ialltoall", Collective, "SntRntmq", no_rule},
    {"ialltoallv", Collective, "SvdtRvdtmq", no_rule},

    {"put", Remote, "Siiiiiii", no_rule},
    {"get", Remote, "Riiiiiii", no_rule},
    {"accumulate", Remote, "Siiiiiiii", no_rule},
    {"rput", Remote, "Siiiiiiix", no_rule},
    {"rget", Remote, "Riiiiiiix", no_rule},
    {"raccumulate", Remote, "Siiiiiiiix", no_rule},
    {"get_accumulate", Remote, "SiiRiiiiiiii", no_rule},
    {"fetch_and_op", Remote, "SRiiiii", no_rule},

    {"type_free", Release, "x"},
    {"comm_free", Release, "x"},
    {"get_count", Query, "iix"},
    {"comm_rank", Query, "mx"},
    {"comm_size", Query, "mx"},
    {"cart_shift", Query, "miixx"},
    {"cart_coords", Query, "miix"},
    {"cart_rank", Query, "mix"},
    {"cart_get", Query, "mixxx"},
    {"type_size", Query, "ix"},
    {"type_get_extent", Query, "ixx"},
    {"type_commit", Query, "x"},
    {"type_contiguous", Query, "iix"},
    {"type_vector", Query, "iiiix"},
    {"type_create_hvector", Query, "iiiix"},
    {"type_indexed", Query, "iiiix"},
    {"type_create_hindexed", Query, "iiiix"},
    {"type_create_indexed_block", Query, "iiiix"},
    {"type_create_struct", Query, "iiiix"},
    {"type_create_resized", Query, "iiix"},
    {"type_create_subarray", Query, "iiiiiix"},
};

std::string in_lower_case(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
}

} // namespace

std::string operation_name(const Routine& routine) {
    const std::string_view prefix = "mpi_";
    std::string name = in_lower_case(routine.name);
    if (routine.origin != Origin::External || !name.starts_with(prefix)) return "";
    for (const std::string_view suffix : {"_f08ts", "_f08"})
        if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    return name.substr(prefix.size());
}

const Operation* operation_named(std::string_view name) {
    const Operation* found = std::ranges::find(operations, name, &Operation::name);
    return found == std::end(operations) ? nullptr : found;
}

std::string constant_name(const Expr& argument) {
    const std::string name =
        in_lower_case(argument->op == Op::Text                                 ? argument->snippet->text
                      : argument->var && argument->var->scope == Scope::Global ? argument->var->name
                                                                               : "");
    return name.starts_with("mpi_") ? name : "";
}

} // namespace ebbtide::transform::mpi
